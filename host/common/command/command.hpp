#pragma once

#include <functional>
#include <map>

#include "common/file_guard.hpp"
#include "common/text.hpp"

namespace rocelab::cli {

/// The program's exit status.
enum class Status : std::uint8_t { done = 0, fault = 1, bad_input = 2, inconclusive = 3 };

struct Option {
  std::string name;
  /// What the help calls the value, such as "FILE". Empty for a flag that takes no value.
  std::string value_name;
  std::string help;
  /// The short form, as in -o, if there is one.
  char letter = 0;
  /// Whether the flag may be given more than once.
  bool repeats = false;
  /// The allowed values. If the list is empty, any value is allowed.
  Words choices;
};
using Options = std::vector<Option>;

/// Concatenates two lists of flags.
Options operator+(Options some, const Options& more);

/// `--seed`, `--json` and `--out`, which every command takes and Invocation handles.
Options common_flags();

class Invocation;

struct Command {
  /// One word, or two as in "fabric simulate".
  std::string name;
  /// The operands as the help shows them, such as "BENCH [ROLE]...".
  std::string operands;
  /// Completes the error "COMMAND needs ...". Empty if no operand is required.
  std::string first_operand;
  bool takes_more_operands = false;
  std::string summary;
  std::string example;
  /// The command's own flags.
  Options flags;
  std::function<Status(Invocation&)> run;
  /// Whether `Program::shared_flags` affect this command, and so appear in its help.
  bool uses_shared_flags = false;
};

struct Program {
  /// Completes the sentence "rocelab ...".
  std::string purpose;
  /// The commands, in the order in which the help lists them.
  std::vector<Command> commands;
  /// Every command accepts these, so that a script can pass them to any. Only the help of a command
  /// that `uses_shared_flags` lists them.
  Options shared_flags;
  /// The words that bash completion offers for an operand. Each key is a pattern of a bash `case`,
  /// which is matched against "POSITION:COMMAND".
  std::map<std::string, Words> operand_completions;
  FileGuard::Recogniser recognise_file;
};

/// Runs the command that `arguments` name. Prints any error, and turns it into the exit status.
Status run_command_line(const Program& program, const Words& arguments);

}  // namespace rocelab::cli
