#include "cli/stored_files.hpp"

#include <fstream>
#include <regex>

#include "common/command/scenario_output.hpp"
#include "common/config/json.hpp"
#include "common/config/setting.hpp"
#include "common/files.hpp"
#include "workflows/sweep/journal.hpp"

namespace rocelab::cli {
namespace {

constexpr std::size_t max_toml_mib = 4;

std::string first_bytes(const std::string& path) {
  std::string bytes(64, '\0');
  std::ifstream file(path, std::ios::binary);
  file.read(bytes.data(), std::ssize(bytes));
  bytes.resize(static_cast<std::size_t>(file.gcount()));
  return bytes;
}

/// Looks for the magic number of pcap, in either byte order and resolution, or that of pcapng.
bool starts_a_capture(std::string_view bytes) {
  return has(
      {"\xa1\xb2\xc3\xd4", "\xd4\xc3\xb2\xa1", "\xa1\xb2\x3c\x4d", "\x4d\x3c\xb2\xa1", "\n\r\r\n"},
      bytes.substr(0, 4));
}

/// Each kind of JSON file is recognised by a key that only it has.
StoredFile recognise_json(const Json& json) {
  if (json.contains("checkpoint"))
    return {FileKind::checkpoint, "the checkpoint of an unfinished run", true};
  if (json.contains("next_circuit"))
    return {FileKind::cluster_state,
            "the state of a cluster, with its running jobs and failed parts", true};
  if (json.contains("target") && json.contains("settings"))
    return {FileKind::deployment_plan, "a deployment plan"};
  if (json.contains("format")) return {FileKind::result, "a stored result"};
  return {};
}

/// Recognises a TOML file by its top-level keys. Returns `fallback` if none is distinctive.
StoredFile recognise_toml(const Setting& file, const StoredFile& fallback) {
  const auto has_any = [&](const Words& keys) {
    return std::ranges::any_of(keys,
                               [&](const std::string& key) { return file.find(key).has_value(); });
  };
  if (has_any({"play", "flow"})) return {FileKind::scenario, "a scenario"};
  if (has_any({"loop", "spread"})) return {FileKind::calibration, "a card's calibration"};
  if (has_any({"summary", "others", "waiver", "job"}))
    return {FileKind::settings, "a file of settings"};
  if (has_any({"link", "tester", "sender", "switch", "receiver", "expect"}))
    return {FileKind::bench, "a bench"};
  return fallback;
}

/// Guesses the kind of a file that does not parse, such as one that is being edited.
StoredFile recognise_damaged(const std::string& path, const std::string& text) {
  const std::string name = lowercase(path);
  if (name.ends_with("calibration.toml")) return {FileKind::calibration, "a card's calibration"};
  if (!name.ends_with(".toml")) return {};
  const auto starts_a_bench_table = [](std::string_view line) {
    return std::regex_search(lowercase(line),
                             std::regex(R"(^\s*\[+(link|sender|switch|receiver)\b)"));
  };
  if (std::ranges::any_of(lines_of(text), starts_a_bench_table))
    return {FileKind::bench, "a bench"};
  return {FileKind::scenario, "a TOML file"};
}

}  // namespace

StoredFile recognise_file(const std::string& path) {
  const std::string start = first_bytes(path);
  if (start.empty()) return {};
  if (starts_a_capture(start)) return {FileKind::capture, "a capture"};
  if (start.starts_with(Journal::mark))
    return {FileKind::sweep_journal, "the journal of an unfinished sweep", true};
  std::string text;
  try {
    text = peek_text_file(path, start.find('{') == std::string::npos ? max_toml_mib : max_json_mib);
    if (trim(text).starts_with('{')) return recognise_json(parse_json(text, path, ""));
    // A generated scenario that nobody has edited needs no protection.
    if (is_unedited_scenario(text)) return {};
    return recognise_toml(Setting::parse(text, path), recognise_damaged(path, text));
  } catch (const InputError&) {
    return recognise_damaged(path, text);
  }
}

}  // namespace rocelab::cli
