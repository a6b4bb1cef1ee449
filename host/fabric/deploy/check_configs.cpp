#include <algorithm>
#include <filesystem>

#include "common/files.hpp"
#include "common/interrupt.hpp"
#include "fabric/deploy/check.hpp"
#include "fabric/deploy/configs.hpp"
#include "fabric/deploy/settings.hpp"

namespace rocelab::fabric {
namespace {

bool is_port(const std::string& word) {
  const std::string stem = word.substr(0, word.find_first_of("0123456789"));
  return stem != word && (stem == "eth" || stem == "swp" || stem == "Ethernet");
}

/// Whether `word` names a planned port. A SONiC key such as "Ethernet0|3" counts by its first part.
bool has_port(const PlannedNode& node, const std::string& word) {
  return std::ranges::count(node.ports, word.substr(0, word.find('|')), &PlannedPort::port) > 0;
}

/// Whether an unplanned setting is worth reporting. Devices have many harmless ones, so this
/// selects those about PFC, ECN, DSCP, BGP neighbours or shut-down ports, unless they concern a
/// port outside the plan.
bool is_relevant(const Words& setting, const PlannedNode& node) {
  constexpr std::array topics{"pfc",       "congestion-control", "wred",     "dscp",
                              "remote-as", "bgp_neighbor",       "shutdown", "down"};
  const auto is_topic = [&](const std::string& word) {
    return std::ranges::any_of(
        topics, [text = lowercase(word)](const char* topic) { return text.starts_with(topic); });
  };
  const bool concerns_unplanned_port = std::ranges::any_of(
      setting, [&](const std::string& word) { return is_port(word) && !has_port(node, word); });
  return !concerns_unplanned_port && std::ranges::any_of(setting, is_topic);
}

/// If `found` looks like `planned` with one value changed, returns the number of leading words that
/// they share. Otherwise returns 0.
std::size_t similarity(const Words& planned, const Words& found) {
  // The first word in which the two settings differ.
  const auto [in_plan, in_found] = std::ranges::mismatch(planned, found);
  const auto shared_words = static_cast<std::size_t>(in_plan - planned.begin());
  if (in_plan == planned.end() || in_found == found.end() || shared_words == 0) return 0;
  const bool last_word_differs = in_plan + 1 == planned.end();
  const bool rest_is_equal =
      std::equal(in_plan + 1, planned.end(), in_found + 1, found.end()) && !is_port(*in_plan);
  return last_word_differs || rest_is_equal ? shared_words : 0;
}

void compare(const PlannedNode& node, const std::string& file, const std::set<Words>& planned,
             const std::set<Words>& found, CheckReport& check) {
  std::vector<Words> missing;
  std::vector<Words> extra;
  std::ranges::set_difference(planned, found, std::back_inserter(missing));
  std::ranges::set_difference(found, planned, std::back_inserter(extra));
  for (const Words& wanted : missing) {
    // An empty JSON object in the plan is satisfied by one that has gained members.
    if (const auto extended = found.lower_bound(wanted);
        file.ends_with(".json") && extended != found.end() &&
        std::ranges::mismatch(wanted, *extended).in1 == wanted.end())
      continue;
    const auto nearest = std::ranges::max_element(
        extra, {}, [&](const Words& other) { return similarity(wanted, other); });
    if (nearest == extra.end() || similarity(wanted, *nearest) == 0) {
      check.mismatches.push_back(
          {"missing-setting", node.node, file, join(wanted, " "), "", "add it"});
    } else {
      check.mismatches.push_back(
          {"setting", node.node, file, join(wanted, " "), join(*nearest, " "), "change it back"});
      extra.erase(nearest);
    }
  }
  for (const Words& other : extra) {
    if (is_relevant(other, node))
      check.mismatches.push_back({"extra-setting", node.node, file, "", join(other, " "),
                                  "remove it, or add it to the templates"});
  }
}

}  // namespace

void check_configs(const Deployment& deployment, const std::set<std::string>& nodes,
                   const std::string& folder, CheckReport& check) {
  namespace fs = std::filesystem;
  std::error_code ignored;
  if (!fs::is_directory(folder, ignored))
    throw InputError("{}: is not a folder; name one with a subfolder for each node", folder);
  ConfigRenderer configs(deployment);
  for (const PlannedNode& node : deployment.nodes) {
    throw_if_interrupted();
    if (!nodes.contains(node.node)) continue;
    configs.render(node, [&](const std::string& name, const std::string& text) {
      const std::string path = (fs::path(folder) / node.node / name).string();
      if (!fs::exists(path, ignored)) {
        check.unchecked.push_back(path);
        return;
      }
      ++check.files;
      constexpr std::size_t max_mib = 32;
      compare(node, name, settings_in({name, text}),
              settings_in({path, read_text_file(path, max_mib)}), check);
    });
  }
}

}  // namespace rocelab::fabric
