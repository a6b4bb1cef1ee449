#include "cli/invocation.hpp"

#include <algorithm>
#include <filesystem>
#include <set>

#include <boost/program_options/options_description.hpp>
#include <boost/program_options/parsers.hpp>
#include <boost/program_options/value_semantic.hpp>

#include "base/interrupt.hpp"
#include "cli/standard_streams.hpp"
#include "cli/stored_files.hpp"
#include "cli/terminal.hpp"

namespace rocelab::cli {
namespace {

namespace po = boost::program_options;

std::vector<po::option> parse(const Command& command, const Words& arguments) {
  po::options_description description;
  Words names;
  for (const Option& flag : command.flags + engine_flags() + common_flags()) {
    names.push_back("--" + flag.name);
    const std::string forms = flag.letter == 0 ? flag.name : flag.name + "," + flag.letter;
    if (flag.value_name.empty()) {
      description.add_options()(forms.c_str(), "");
    } else {
      description.add_options()(forms.c_str(), po::value<std::string>(), "");
    }
  }
  try {
    // An abbreviation would stop working when a later release adds a flag.
    const int style = po::command_line_style::unix_style & ~po::command_line_style::allow_guessing;
    return po::command_line_parser(arguments).options(description).style(style).run().options;
  } catch (const po::unknown_option& error) {
    const std::string typed = error.get_option_name();
    const std::string name = typed.substr(0, typed.find('='));
    throw InputError("{} is not a flag of {}; {}", name, command.name, suggest(name, names));
  } catch (const po::error& error) {
    throw InputError("{}; see rocelab {} --help", error.what(), command.name);
  }
}

bool repeats(const Command& command, const std::string& name) {
  const auto flag = std::ranges::find(command.flags, name, &Option::name);
  return flag != command.flags.end() && flag->repeats;
}

}  // namespace

Invocation::Invocation(const Command& command, const Words& arguments, CardStandIn* stand_in)
    : stand_in_(stand_in), recipe_{command.name, words_of(command.name), {}, ROCELAB_VERSION} {
  recipe_.arguments.insert(recipe_.arguments.end(), arguments.begin(), arguments.end());
  for (const po::option& option : parse(command, arguments)) {
    const std::string value = option.value.empty() ? "" : option.value.front();
    if (option.string_key.empty()) {
      operands_.push_back(value);
    } else if (!option.value.empty() && (value.empty() || value.starts_with("--"))) {
      throw InputError("--{} needs a value; see rocelab {} --help", option.string_key,
                       command.name);
    } else if (flags_.contains(option.string_key) && !repeats(command, option.string_key)) {
      throw InputError("--{} is given twice; keep one", option.string_key);
    } else {
      flags_.emplace(option.string_key, value);
    }
  }
  if (operands_.empty() && !command.first_operand.empty()) {
    throw InputError("{} needs {}; for example: {}", command.name, command.first_operand,
                     command.example);
  }
  if (!operands_.empty() && command.first_operand.empty() && !command.takes_more_operands) {
    throw InputError("{} takes only flags, and {} is none; for example: {}", command.name,
                     operands_.front(), command.example);
  }
  if (operands_.size() > 1 && !command.takes_more_operands) {
    throw InputError("{} takes one file, and {} is a second; see rocelab {} --help", command.name,
                     operands_[1], command.name);
  }

  provenance_.seed = count("seed", 0, ~std::uint64_t{0}).value_or(1);
  if (const auto name = flag("engine")) {
    engine_ =
        static_cast<Engine>(at_place("--engine", [&] { return choose(*name, engine_names()); }));
  }
}

std::optional<std::string> Invocation::flag(const std::string& name) const {
  const auto found = flags_.find(name);
  return found == flags_.end() ? std::nullopt : std::optional(found->second);
}

Words Invocation::flags(const std::string& name) const {
  Words values;
  for (auto [flag, end] = flags_.equal_range(name); flag != end; ++flag)
    values.push_back(flag->second);
  return values;
}

Words Invocation::list(const std::string& name) const {
  Words items;
  for (const std::string& value : flags(name))
    std::ranges::move(split(value, ','), std::back_inserter(items));
  return items;
}

std::optional<std::uint64_t> Invocation::count(const std::string& name, std::uint64_t least,
                                               std::uint64_t most) const {
  return parsed(name, [&](std::string_view text) { return parse_whole(text, least, most); });
}

std::string Invocation::output_path(const std::string& name, const std::string& flag_name) {
  const std::optional<std::string> beside = out_path(name);
  const std::optional<std::string> path = flag(flag_name) ? flag(flag_name) : beside;
  if (!path) throw InputError("there is no file to write; add -o {}", name);
  return *path;
}

Words Invocation::output_paths(const std::string& name, const std::string& flag_name) {
  namespace fs = std::filesystem;
  std::set<fs::path> seen;
  Words paths;
  for (const std::optional<std::string>& path : {out_path(name), flag(flag_name)}) {
    std::error_code ignored;
    if (path && seen.insert(fs::weakly_canonical(fs::absolute(*path), ignored)).second)
      paths.push_back(*path);
  }
  return paths;
}

std::optional<std::string> Invocation::out_path(const std::string& name) {
  const std::optional<std::string> folder = flag("out");
  if (!folder) return {};
  if (!out_folder_) out_folder_.emplace(*folder);
  return out_folder_->path_of(name);
}

Provenance Invocation::provenance() const {
  Provenance provenance = provenance_;
  if (way_->switch_sign) provenance.in_place_reason = way_->switch_sign;
  return provenance;
}

std::string Invocation::next_waves(std::filesystem::path path) {
  if (!wave_files_.empty()) {
    path.replace_filename(fmt::format("{}-{}{}", path.stem().string(), wave_files_.size() + 1,
                                      path.extension().string()));
  }
  const std::string partial = wave_files_.emplace_back(path.string()).partial_path();
  if (partial.empty())
    throw InputError("--waves: {} is a pipe or a device; name a file", path.string());
  return partial;
}

TestbedOptions Invocation::testbed_options() {
  const auto timed = [&all = provenance_.exactness](const Exactness& exactness) {
    (all ? *all : all.emplace()).add(exactness);
  };
  return {.tester = {!flag("no-idle-skip"), provenance_.seed, {}, stand_in_},
          .announce = [](const std::string& text) { fmt::print(stderr, "{}\n", text); },
          .timed = timed,
          .sends_traffic = !flag("dry-run"),
          .way = way_};
}

void Invocation::note_inputs() {
  constexpr std::uintmax_t largest = 64 << 10;
  Words paths = operands_;
  for (const auto& [name, value] : flags_) paths.push_back(name == "output" ? "" : value);
  for (const std::string& path : paths) {
    std::error_code absent;
    if (lowercase(path).ends_with(".toml") && std::filesystem::file_size(path, absent) <= largest)
      recipe_.files[path] = peek_text_file(path, 1);
  }
}

void Invocation::open_result(const std::string& engine) {
  // Adding --dry-run to a command must not cost the measurements that the folder holds.
  if (const auto folder = flag("out");
      folder && flag("dry-run") && holds_fingerprint(*folder + "/result.json"))
    flags_.erase("out");
  if (const auto path = out_path("result.json")) result_file_.emplace(*path, FileKind::result);
  if (const auto path = out_path("report.html")) page_file_.emplace(*path);
  if (page_file_) note_inputs();
  provenance_.engine = engine;
}

BenchTestbed Invocation::testbed(Bench bench, sim::Tap::Sink tap) {
  bench.engine = engine_for(bench);
  open_result(engine_names()[static_cast<std::size_t>(bench.engine)]);
  provenance_.in_place_reason = bench.in_place_reason;
  TestbedOptions options = testbed_options();
  options.tap = std::move(tap);
  if (const auto path = flag("waves")) {
    if (bench.engine != Engine::rtl) {
      throw InputError("--waves: the {} engine has no signals to trace; use --engine rtl",
                       provenance_.engine);
    }
    // The traces are opened one by one, and a refusal of the first must come before the work.
    if (std::error_code ignored; !std::filesystem::is_other(*path, ignored))
      const OutputFile trial(*path);
    options.tester.next_waves = [this, first = *path] { return next_waves(first); };
  }
  return {std::move(bench), std::move(options)};
}

void Invocation::prepare_result(const std::string& text, const std::string& json) {
  if (!result_file_ || !page_file_) return;
  result_file_->write(json);
  page_file_->write(page_of({text, json}, pictures_, recipe_));
  // Neither is replaced until both are on the disk.
  page_file_->prepare();
  result_file_->prepare();
}

void Invocation::commit_result() {
  if (page_file_) page_file_->commit();
  if (result_file_) result_file_->commit();
}

void Invocation::print(const std::string& text, const std::string& json) const {
  if (print_document(flag("json") ? json : coloured(text))) return;
  // Whoever closes standard output and gives --out wants the files alone.
  if (errno == EBADF && result_file_) return;
  throw RunError("the result could not be printed: {}; send it elsewhere", error_text(errno));
}

void Invocation::publish(const std::string& text, const std::string& json) {
  for (OutputFile& file : wave_files_) file.commit();
  prepare_result(text, json);
  commit_result();
  print(text, json);
}

void Invocation::publish_with_state(const Document& document, OutputFile& state) {
  state.prepare();
  prepare_result(document.text, document.json);
  require_orderly_stop();
  throw_if_interrupted();
  print(document.text, document.json);
  state.commit();
  commit_result();
}

}  // namespace rocelab::cli
