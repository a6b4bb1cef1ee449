#include "common/command/scenario_output.hpp"

#include <filesystem>

#include "common/digest.hpp"

namespace rocelab::cli {
namespace {

constexpr std::string_view checksum_comment =
    "# A rerun replaces this file, unless you edit it. Checksum: ";

std::string with_checksum(const std::string& scenario) {
  return fmt::format("{}{}{}\n", scenario, checksum_comment, digest_of(scenario));
}

}  // namespace

ScenarioOutput::ScenarioOutput(Invocation& invocation)
    : is_named_by_user_(invocation.flag("output")),
      path_(invocation.output_path("scenario.toml")),
      file_(path_, is_named_by_user_ ? FileKind::scenario : FileKind::other) {}

std::string ScenarioOutput::save(const std::string& scenario) {
  std::string text = is_named_by_user_ ? scenario : with_checksum(scenario);
  file_.write(text);
  file_.commit();
  return text;
}

bool save_generated_scenario(const std::string& path, const std::string& scenario) {
  constexpr std::size_t max_mib = 4;
  try {
    if (std::filesystem::exists(path) && !is_unedited_scenario(peek_text_file(path, max_mib)))
      return false;
  } catch (const InputError&) {
    return false;
  }
  OutputFile file(path);
  file.write(with_checksum(scenario));
  file.commit();
  return true;
}

bool is_unedited_scenario(const std::string& text) {
  return text == with_checksum(text.substr(0, text.rfind(checksum_comment)));
}

}  // namespace rocelab::cli
