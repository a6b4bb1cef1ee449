#pragma once

#include "common/command/invocation.hpp"

namespace rocelab::cli {

/// A scenario that a command writes. With `-o`, the user has chosen to replace any scenario of that
/// name. Under `--out` the name is rocelab's choice, so the file gets a checksum, and replaces only
/// a file whose checksum shows that nobody has edited it.
class ScenarioOutput {
 public:
  /// Throws InputError as an OutputFile does.
  explicit ScenarioOutput(Invocation& invocation);

  const std::string& path() const { return path_; }
  /// Writes and commits the file. Returns its text.
  std::string save(const std::string& scenario);

 private:
  bool is_named_by_user_;
  std::string path_;
  OutputFile file_;
};

/// Writes a scenario with a checksum, as ScenarioOutput does under `--out`. Returns false, and
/// writes nothing, if the path holds any other file than such a scenario.
bool save_generated_scenario(const std::string& path, const std::string& scenario);

/// Whether the text ends with the checksum that ScenarioOutput would give it.
bool is_unedited_scenario(const std::string& text);

}  // namespace rocelab::cli
