#pragma once

#include <optional>

#include "common/command/command.hpp"
#include "common/error.hpp"
#include "common/files.hpp"
#include "common/result/html_renderer.hpp"
#include "common/results_folder.hpp"

namespace rocelab::cli {

/// One run of a command. It holds the operands and flags, and sends the result where `--json` and
/// `--out` ask. The constructor, and each function that interprets a flag, throws InputError.
class Invocation {
 public:
  Invocation(const Program& program, const Command& command, const Words& arguments);

  const Program& program() const { return program_; }
  const Words& operands() const { return operands_; }
  std::uint64_t seed() const { return seed_; }

  /// The flag's value, if it was given. A flag that takes no value gives an empty string.
  std::optional<std::string> flag(const std::string& name) const;
  /// Every value of a flag that repeats, in order.
  Words flags(const std::string& name) const;
  /// Like `flags`, but each value is also split at its commas.
  Words list(const std::string& name) const;
  /// Calls `parse` on the flag's value, and puts the flag's name before any error.
  template <typename Parse>
  auto parsed(const std::string& name, Parse parse) const -> std::optional<decltype(parse(""))> {
    const std::optional<std::string> text = flag(name);
    if (!text) return {};
    return at_place("--" + name, [&] { return parse(*text); });
  }
  /// The enumerator that the flag names. `names` are in the order of the enumeration.
  template <typename Enum>
  std::optional<Enum> choice(const std::string& name, const Words& names) const {
    return parsed(name,
                  [&](std::string_view text) { return static_cast<Enum>(choose(text, names)); });
  }
  /// The flag's value as a whole number, which must be in the range.
  std::optional<std::uint64_t> count(const std::string& name, std::uint64_t minimum,
                                     std::uint64_t maximum) const;

  /// The path of the file `name` in the folder of `--out`, if that was given. The first call
  /// creates the folder and locks it, and throws InputError if another run holds the lock.
  std::optional<std::string> out_path(const std::string& name);
  /// The path that the flag `flag_name` gives, or else `out_path(name)`. Throws InputError if
  /// neither that flag nor `--out` was given.
  std::string output_path(const std::string& name, const std::string& flag_name = "output");
  /// Returns `out_path(name)` and the flag's path, leaving out any that was not given. If both name
  /// the same file, it is listed once.
  Words output_paths(const std::string& name, const std::string& flag_name);

  /// Whether `publish` will write report.html. If not, a command can skip its costly charts.
  bool wants_page() const { return flags_.contains("out"); }
  /// Opens the files of `--out`. Call it before long work, so that a bad path fails early.
  void open_result();
  /// Writes the files of `--out`, and prints the result as text or JSON. Returns the exit status
  /// that the tone stands for: a fault if it is bad, inconclusive if it is a warning, and otherwise
  /// done.
  Status publish(Document document);
  /// Publishes a result that describes a change to stored state. Either the result is printed and
  /// `state` is replaced, or neither happens.
  Status publish_with_state(Document document, OutputFile& state);

 private:
  void check_operands(const Command& command) const;
  void read_input_files();
  /// `prepare_result` writes the files of `--out` under temporary names, and `commit_result`
  /// renames them.
  void prepare_result(Document& document);
  void commit_result();
  void print(const Document& document) const;

  const Program& program_;
  Origin origin_;
  Words operands_;
  std::multimap<std::string, std::string> flags_;
  std::uint64_t seed_ = 0;
  /// The text of each input file, by its path, for the HTML page.
  std::map<std::string, std::string> input_files_;
  std::optional<ResultsFolder> out_folder_;
  std::optional<OutputFile> result_file_;
  std::optional<OutputFile> page_file_;
};

}  // namespace rocelab::cli
