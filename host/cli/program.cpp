#include "cli/program.hpp"

#include <algorithm>
#include <cstdio>

#include "base/interrupt.hpp"
#include "cli/invocation.hpp"

namespace rocelab::cli {
namespace {

std::string overview(const std::vector<Command>& commands) {
  std::string text = "rocelab tests RoCEv2 senders, switches and receivers, one at a time.\n\n";
  for (const Command& command : commands) {
    text += fmt::format("  rocelab {:<33} {}\n", command.name + " " + command.operands,
                        command.summary);
  }
  return text +
         "\nrocelab COMMAND --help lists a command's flags.\n"
         "Exit status: 0 healthy or done, 1 a fault, 2 bad usage or input, 3 inconclusive or not "
         "run.\n";
}

bool has(const Words& arguments, std::string_view word) {
  return std::ranges::find(arguments, word) != arguments.end();
}

std::vector<Command> all_commands() {
  std::vector<Command> commands{localize_command(),  probe_command(),    qualify_command(),
                                compare_command(),   profiles_command(), run_command(),
                                sweep_command(),     capture_command(),  analyze_command(),
                                reproduce_command(), doctor_command()};
  for (const auto group :
       {fabric_topology_commands, fabric_simulation_commands, fabric_deployment_commands,
        ston_simulation_commands, ston_planning_commands})
    std::ranges::move(group(), std::back_inserter(commands));
  return commands;
}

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
    fmt::print(stderr, "{}", overview(commands));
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
    fmt::print("{}", command == commands.end() ? overview(commands) : help_for(*command));
    return Status::done;
  }
  if (command == commands.end()) {
    Words names;
    std::ranges::transform(commands, std::back_inserter(names), &Command::name);
    throw InputError("{} is not a command, and a command comes first; {}", arguments.front(),
                     suggest(arguments.front(), names));
  }
  Invocation invocation(*command, {arguments.begin() + 1, arguments.end()}, stand_in);
  return command->run(invocation);
}

Status fail(const Words& arguments, const std::string& message, Status status) {
  std::fputs(("rocelab: " + message + "\n").c_str(), stderr);
  if (has(arguments, "--json")) std::fputs(error_to_json(message).c_str(), stdout);
  return status;
}

Status run(const Words& arguments, CardStandIn* stand_in) {
  try {
    catch_interrupts();
    return dispatch(arguments, stand_in);
  } catch (const InputError& error) {
    return fail(arguments, error.what(), Status::bad_input);
  } catch (const RunError& error) {
    return fail(arguments, error.what(), Status::inconclusive);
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
