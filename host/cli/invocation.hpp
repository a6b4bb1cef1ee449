#pragma once

#include <deque>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/files.hpp"
#include "base/results_folder.hpp"
#include "bench/bench_testbed.hpp"
#include "cli/command.hpp"
#include "report/page/page.hpp"
#include "report/report.hpp"

namespace rocelab::cli {

/// A command's arguments, and what the common flags make of them.
class Invocation {
 public:
  /// Throws InputError.
  Invocation(const Command& command, const Words& arguments, CardStandIn* stand_in);

  const Words& operands() const { return operands_; }
  std::optional<std::string> flag(const std::string& name) const;
  /// Each value of a flag that repeats, in order.
  Words flags(const std::string& name) const;
  /// The same, with each value split at its commas.
  Words list(const std::string& name) const;
  /// What `parse` makes of a flag's value. Its errors name the flag.
  template <typename Parse>
  auto parsed(const std::string& name, Parse parse) const -> std::optional<decltype(parse(""))> {
    const std::optional<std::string> text = flag(name);
    if (!text) return {};
    return at_place("--" + name, [&] { return parse(*text); });
  }
  /// A whole number. Throws InputError.
  std::optional<std::uint64_t> count(const std::string& name, std::uint64_t least,
                                     std::uint64_t most) const;
  /// The value of a flag, or else a file of this name under `--out`. Throws InputError without
  /// either.
  std::string output_path(const std::string& name, const std::string& flag_name = "output");
  /// Both of those, as far as they were asked for, and once if they are the same.
  Words output_paths(const std::string& name, const std::string& flag_name);
  /// A path in the folder of `--out`, if that was given. The first call makes the folder and locks
  /// it, and throws InputError if another run has it.
  std::optional<std::string> out_path(const std::string& name);

  std::optional<Engine> engine() const { return engine_; }
  Engine engine_for(const Bench& bench) const { return engine_.value_or(bench.engine); }
  void use_engine(Engine engine) { engine_ = engine; }

  /// `bench` under `--engine`, `--seed` and the other common flags. The result file is opened here,
  /// so that a bad path fails before the work is done.
  BenchTestbed testbed(Bench bench, sim::Tap::Sink tap = {});
  /// The two halves of that, for a command with many testbeds. Neither heeds `--waves`.
  TestbedOptions testbed_options();
  void open_result(const std::string& engine);
  void name_engine(const std::string& engine) { provenance_.engine = engine; }

  /// Prints a result as text or JSON, and writes it under `--out`.
  template <typename Result>
  void report(const Result& result) {
    publish(to_text(result, provenance()), to_json(result, provenance()));
  }
  void publish(const std::string& text, const std::string& json);
  void publish(const Document& document) { publish(document.text, document.json); }
  /// The same for a result that tells of a change to stored state. Either the result is printed and
  /// `state` is replaced, or neither happens.
  void publish_with_state(const Document& document, OutputFile& state);
  /// Whether `publish` will write a page; and pictures for it that the JSON cannot give.
  bool wants_page() const { return flags_.contains("out"); }
  void illustrate(const Pictures& pictures) {
    pictures_.insert(pictures_.end(), pictures.begin(), pictures.end());
  }
  Provenance provenance() const;

 private:
  void note_inputs();
  void prepare_result(const std::string& text, const std::string& json);
  void commit_result();
  void print(const std::string& text, const std::string& json) const;
  std::string next_waves(std::filesystem::path path);

  CardStandIn* stand_in_;
  Recipe recipe_;
  Pictures pictures_;
  Words operands_;
  std::multimap<std::string, std::string> flags_;
  std::optional<Engine> engine_;
  Provenance provenance_;
  std::shared_ptr<WayToHosts> way_ = std::make_shared<WayToHosts>();
  std::optional<ResultsFolder> out_folder_;
  std::optional<OutputFile> result_file_;
  std::optional<OutputFile> page_file_;
  std::deque<OutputFile> wave_files_;
};

}  // namespace rocelab::cli
