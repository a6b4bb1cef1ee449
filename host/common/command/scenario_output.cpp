#include "common/command/scenario_output.hpp"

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

bool is_unedited_scenario(const std::string& text) {
  return text == with_checksum(text.substr(0, text.rfind(checksum_comment)));
}

}  // namespace rocelab::cli
