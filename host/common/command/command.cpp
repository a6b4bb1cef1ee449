#include "common/command/command.hpp"

#include <algorithm>
#include <cstdio>

#include "common/command/help.hpp"
#include "common/command/invocation.hpp"
#include "common/command/terminal.hpp"
#include "common/interrupt.hpp"
#include "common/result/text_renderer.hpp"

namespace rocelab::cli {
namespace {

/// Joins a two-word command, such as "fabric simulate", into one argument. Throws InputError if the
/// second word is wrong or missing.
void join_group(Words& arguments, const std::vector<Command>& commands, bool wants_help) {
  const std::string group = arguments.front() + " ";
  Words subcommands;
  for (const Command& command : commands) {
    if (command.name.starts_with(group)) subcommands.push_back(command.name.substr(group.size()));
  }
  if (subcommands.empty()) return;
  if (arguments.size() > 1 && has(subcommands, arguments[1])) {
    arguments[1] = group + arguments[1];
    arguments.erase(arguments.begin());
  } else if (!wants_help) {
    throw InputError("{} needs a subcommand; {}", arguments.front(),
                     suggest(arguments.size() > 1 ? arguments[1] : "", subcommands));
  }
}

Status dispatch(const Program& program, Words arguments) {
  const std::vector<Command>& commands = program.commands;
  if (arguments.empty()) {
    fmt::print(stderr, "{}", overview(program));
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
    fmt::print("{}", command == commands.end() ? overview(program, arguments.front())
                                               : help_for(program, *command));
    return Status::done;
  }
  if (command == commands.end()) {
    Words names;
    for (const Command& candidate : commands) {
      if (const std::string first = words_of(candidate.name).front(); !has(names, first))
        names.push_back(first);
    }
    throw InputError("{} is not a command, and a command comes first; {}", arguments.front(),
                     suggest(arguments.front(), names));
  }
  Invocation invocation(program, *command, {arguments.begin() + 1, arguments.end()});
  return command->run(invocation);
}

/// Prints an error, also as JSON under `--json`, and returns `status`.
Status fail(const Words& arguments, const std::string& message, Status status) {
  std::fputs(("rocelab: " + printable(message) + "\n").c_str(), stderr);
  if (has(arguments, "--json"))
    print_document(dump({{"format", format_version}, {"error", message}}));
  return status;
}

}  // namespace

Options operator+(Options some, const Options& more) {
  some.insert(some.end(), more.begin(), more.end());
  return some;
}

Options common_flags() {
  return {{"seed", "N", "seeds everything random; 1 by default"},
          {"json", "", "print one JSON document and nothing else"},
          {"out", "DIR", "also write result.json, report.html and any captures into DIR"}};
}

Status run_command_line(const Program& program, const Words& arguments) {
  reserve_closed_streams();
  const FileGuard guard(program.recognise_file);
  try {
    catch_interrupts([arguments] {
      return static_cast<int>(fail(arguments, "interrupted", Status::inconclusive));
    });
    return dispatch(program, arguments);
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

}  // namespace rocelab::cli
