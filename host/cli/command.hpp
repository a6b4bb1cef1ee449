#pragma once

#include "base/text.hpp"

namespace rocelab::cli {

enum class Status : std::uint8_t { done = 0, fault = 1, bad_input = 2, inconclusive = 3 };

struct Option {
  std::string name;
  /// Empty for a flag that takes no value.
  std::string value_name;
  std::string help;
  /// Its short form, as in -o, if it has one.
  char letter = 0;
  bool repeats = false;
};

std::vector<Option> operator+(std::vector<Option> some, const std::vector<Option>& more);

class Invocation;

struct Command {
  /// One word, or two.
  std::string name;
  std::string operands;
  /// What the first operand is. Empty if there need be none.
  std::string first_operand;
  bool takes_more_operands = false;
  std::string summary;
  std::string example;
  /// Besides those that every command takes.
  std::vector<Option> flags;
  Status (*run)(Invocation&) = nullptr;
  /// Without one it takes the engine's flags too, but its help leaves them out.
  bool has_engine = false;
};

/// Every command takes both.
std::vector<Option> common_flags();
std::vector<Option> engine_flags();

/// In the order of the help.
std::vector<Command> all_commands();

Command analyze_command();
Command capture_command();
Command compare_command();
Command doctor_command();
Command localize_command();
Command probe_command();
Command profiles_command();
Command qualify_command();
Command reproduce_command();
Command run_command();
Command sweep_command();
std::vector<Command> fabric_deployment_commands();
std::vector<Command> fabric_simulation_commands();
std::vector<Command> fabric_topology_commands();
std::vector<Command> help_commands();
std::vector<Command> learning_commands();
std::vector<Command> ston_planning_commands();
std::vector<Command> ston_simulation_commands();

}  // namespace rocelab::cli
