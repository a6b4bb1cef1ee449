#include "common/command/invocation.hpp"

#include <algorithm>
#include <filesystem>
#include <set>

#include <boost/program_options/options_description.hpp>
#include <boost/program_options/parsers.hpp>
#include <boost/program_options/value_semantic.hpp>

#include "common/command/terminal.hpp"
#include "common/interrupt.hpp"
#include "common/result/text_renderer.hpp"

namespace rocelab::cli {
namespace {

namespace po = boost::program_options;

std::vector<po::option> parse(const Command& command, const Options& flags,
                              const Words& arguments) {
  po::options_description description;
  Words names;
  for (const Option& flag : flags) {
    names.push_back("--" + flag.name);
    const std::string spellings = flag.letter == 0 ? flag.name : flag.name + "," + flag.letter;
    if (flag.value_name.empty()) {
      description.add_options()(spellings.c_str(), "");
    } else {
      description.add_options()(spellings.c_str(), po::value<std::string>(), "");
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

Status exit_status(Tone tone) {
  if (tone == Tone::bad) return Status::fault;
  return tone == Tone::warning ? Status::inconclusive : Status::done;
}

/// Whether `path` is a JSON result that contains measured traits.
bool holds_measurements(const std::string& path) {
  try {
    return std::filesystem::is_regular_file(path) &&
           parse_json(peek_text_file(path, max_json_mib), path, "").contains("traits");
  } catch (const InputError&) {
    return false;
  }
}

}  // namespace

Invocation::Invocation(const Program& program, const Command& command, const Words& arguments)
    : program_(program), origin_{command.name, words_of(command.name), ROCELAB_VERSION} {
  origin_.arguments.insert(origin_.arguments.end(), arguments.begin(), arguments.end());
  const Options known = command.flags + program.shared_flags + common_flags();
  for (const po::option& option : parse(command, known, arguments)) {
    const std::string& name = option.string_key;
    const std::string value = option.value.empty() ? "" : option.value.front();
    if (name.empty()) {
      operands_.push_back(value);
    } else if (!option.value.empty() && (value.empty() || value.starts_with("--"))) {
      throw InputError("--{} needs a value; see rocelab {} --help", name, command.name);
    } else if (flags_.contains(name) && !std::ranges::find(known, name, &Option::name)->repeats) {
      throw InputError("--{} is given twice; keep one", name);
    } else {
      flags_.emplace(name, value);
    }
  }
  check_operands(command);
  seed_ = count("seed", 0, ~std::uint64_t{0}).value_or(1);
  for (const Option& option : known) {
    if (!option.choices.empty()) choice<std::size_t>(option.name, option.choices);
  }
}

void Invocation::check_operands(const Command& command) const {
  if (operands_.empty() && !command.first_operand.empty()) {
    throw InputError("{} needs {}; for example: {}", command.name, command.first_operand,
                     command.example);
  }
  if (!operands_.empty() && command.first_operand.empty() && !command.takes_more_operands) {
    throw InputError("{} takes only flags, and {} is not a flag; for example: {}", command.name,
                     operands_.front(), command.example);
  }
  if (operands_.size() > 1 && !command.takes_more_operands) {
    throw InputError("{} takes one file, and {} is a second; see rocelab {} --help", command.name,
                     operands_[1], command.name);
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

std::optional<std::uint64_t> Invocation::count(const std::string& name, std::uint64_t minimum,
                                               std::uint64_t maximum) const {
  return parsed(name, [&](std::string_view text) { return parse_whole(text, minimum, maximum); });
}

std::string Invocation::output_path(const std::string& name, const std::string& flag_name) {
  const std::optional<std::string> in_out_folder = out_path(name);
  const std::optional<std::string> path = flag(flag_name) ? flag(flag_name) : in_out_folder;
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

/// Reads the small TOML files that the command line names, so that the HTML page can include them.
/// This is done early, since the command may overwrite them.
void Invocation::read_input_files() {
  constexpr std::uintmax_t max_bytes = 64 << 10;
  Words paths = operands_;
  for (const auto& [name, value] : flags_) paths.push_back(name == "output" ? "" : value);
  for (const std::string& path : paths) {
    std::error_code unused;
    if (lowercase(path).ends_with(".toml") && std::filesystem::file_size(path, unused) <= max_bytes)
      input_files_[path] = peek_text_file(path, 1);
  }
}

void Invocation::open_result() {
  if (result_file_) return;
  // Adding --dry-run to a command must not overwrite the measurements that the folder holds.
  if (const auto folder = flag("out");
      folder && flag("dry-run") && holds_measurements(*folder + "/result.json"))
    flags_.erase("out");
  if (const auto path = out_path("result.json")) result_file_.emplace(*path, FileKind::result);
  if (const auto path = out_path("report.html")) page_file_.emplace(*path);
  if (page_file_) read_input_files();
}

void Invocation::prepare_result(Document& document) {
  open_result();
  if (!result_file_ || !page_file_) return;
  document.attachments.merge(input_files_);
  result_file_->write(render_json(document));
  page_file_->write(render_html(document, origin_));
  // Neither old file is replaced until both new ones are on the disk.
  page_file_->prepare();
  result_file_->prepare();
}

void Invocation::commit_result() {
  if (page_file_) page_file_->commit();
  if (result_file_) result_file_->commit();
}

void Invocation::print(const Document& document) const {
  if (print_document(flag("json") ? render_json(document) : render_text(document, shows_colour())))
    return;
  // A user who closes standard output and gives --out wants only the files.
  if (errno == EBADF && result_file_) return;
  throw RunError("the result could not be printed: {}; send it elsewhere", error_text(errno));
}

Status Invocation::publish(Document document) {
  prepare_result(document);
  commit_result();
  print(document);
  return exit_status(document.tone);
}

Status Invocation::publish_with_state(Document document, OutputFile& state) {
  state.prepare();
  prepare_result(document);
  require_orderly_stop();
  throw_if_interrupted();
  print(document);
  state.commit();
  commit_result();
  return exit_status(document.tone);
}

}  // namespace rocelab::cli
