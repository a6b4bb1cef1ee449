#include "cli/program.hpp"

#include <algorithm>
#include <cstdio>

#include "base/interrupt.hpp"
#include "cli/help.hpp"
#include "cli/invocation.hpp"
#include "cli/standard_streams.hpp"
#include "cli/stored_files.hpp"
#include "report/table.hpp"

namespace rocelab::cli {
namespace {

/// Makes one argument of a command's two words. Throws InputError if the second is wrong or
/// missing.
void join_group(Words& arguments, const std::vector<Command>& commands, bool wants_help) {
  const std::string group = arguments.front() + " ";
  Words members;
  for (const Command& command : commands) {
    if (command.name.starts_with(group)) members.push_back(command.name.substr(group.size()));
  }
  if (members.empty()) return;
  if (arguments.size() > 1 && has(members, arguments[1])) {
    arguments[1] = group + arguments[1];
    arguments.erase(arguments.begin());
  } else if (!wants_help) {
    throw InputError("{}needs one of its commands next; {}", group,
                     suggest(arguments.size() > 1 ? arguments[1] : "", members));
  }
}

Status dispatch(Words arguments, CardStandIn* stand_in) {
  const std::vector<Command> commands = all_commands();
  if (arguments.empty()) {
    fmt::print(stderr, "{}", overview());
    return Status::bad_input;
  }
  if (arguments.front() == "--version") {
    fmt::print("rocelab {}\n", ROCELAB_VERSION);
    return Status::done;
  }
  const bool wants_help =
      has(arguments, "--help") || has(arguments, "-h") || arguments.front() == "help";
  if (arguments.front() == "help" && arguments.size() > 1) arguments.erase(arguments.begin());

  join_group(arguments, commands, wants_help);
  const auto command = std::ranges::find(commands, arguments.front(), &Command::name);
  if (wants_help) {
    fmt::print("{}", command == commands.end() ? overview(arguments.front()) : help_for(*command));
    return Status::done;
  }
  if (command == commands.end()) {
    Words names;
    for (const Command& one : commands) {
      if (const std::string first = words_of(one.name).front(); !has(names, first))
        names.push_back(first);
    }
    throw InputError("{} is not a command, and a command comes first; {}", arguments.front(),
                     suggest(arguments.front(), names));
  }
  Invocation invocation(*command, {arguments.begin() + 1, arguments.end()}, stand_in);
  return command->run(invocation);
}

Status fail(const Words& arguments, const std::string& message, Status status) {
  std::fputs(("rocelab: " + printable(message) + "\n").c_str(), stderr);
  if (has(arguments, "--json")) print_document(error_to_json(message));
  return status;
}

Status run(const Words& arguments, CardStandIn* stand_in) {
  reserve_closed_streams();
  const FileGuard guard(recognise_file);
  try {
    catch_interrupts([arguments] {
      return static_cast<int>(fail(arguments, "interrupted", Status::inconclusive));
    });
    return dispatch(arguments, stand_in);
  } catch (const InputError& error) {
    return fail(arguments, error.what(), Status::bad_input);
  } catch (const RunError& error) {
    return fail(arguments, error.what(), Status::inconclusive);
  } catch (const std::bad_alloc&) {
    return fail(arguments, "there is not enough memory; use a smaller input, or a larger machine",
                Status::inconclusive);
  } catch (const std::exception& error) {
    return fail(arguments, fmt::format("internal error: {}; please report it", error.what()),
                Status::inconclusive);
  }
}

}  // namespace

int run_program(const Words& arguments, CardStandIn* stand_in) {
  return static_cast<int>(run(arguments, stand_in));
}

}  // namespace rocelab::cli
