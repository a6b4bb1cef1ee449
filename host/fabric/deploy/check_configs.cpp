#include <algorithm>
#include <filesystem>

#include "base/files.hpp"
#include "base/interrupt.hpp"
#include "fabric/deploy/check.hpp"
#include "fabric/deploy/configs.hpp"
#include "fabric/deploy/settings.hpp"

namespace rocelab::fabric {
namespace {

bool is_port(const std::string& word) {
  const std::string stem = word.substr(0, word.find_first_of("0123456789"));
  return stem != word && (stem == "eth" || stem == "swp" || stem == "Ethernet");
}

bool has_port(const PlannedNode& node, const std::string& word) {
  return std::ranges::count(node.ports, word.substr(0, word.find('|')), &PlannedPort::port) > 0;
}

/// A device has much that no plan speaks of. What counts is about losslessness, marking, neighbours
/// or a port's being shut, and not about a port outside the plan.
bool matters(const Words& setting, const PlannedNode& node) {
  constexpr std::array topics{"pfc",       "congestion-control", "wred",     "dscp",
                              "remote-as", "bgp_neighbor",       "shutdown", "down"};
  const auto is_topic = [&](const std::string& word) {
    return std::ranges::any_of(
        topics, [text = lowercase(word)](const char* topic) { return text.starts_with(topic); });
  };
  const bool is_elsewhere = std::ranges::any_of(
      setting, [&](const std::string& word) { return is_port(word) && !has_port(node, word); });
  return !is_elsewhere && std::ranges::any_of(setting, is_topic);
}

/// How many words they start with alike, if one could be the other with a value changed.
std::size_t likeness(const Words& planned, const Words& found) {
  const auto [own, other] = std::ranges::mismatch(planned, found);
  const auto same = static_cast<std::size_t>(own - planned.begin());
  if (own == planned.end() || other == found.end() || same == 0) return 0;
  const bool is_last = own + 1 == planned.end();
  const bool rest_is_alike =
      std::equal(own + 1, planned.end(), other + 1, found.end()) && !is_port(*own);
  return is_last || rest_is_alike ? same : 0;
}

void compare(const PlannedNode& node, const std::string& file, const std::set<Words>& planned,
             const std::set<Words>& found, Check& check) {
  std::vector<Words> missing;
  std::vector<Words> extra;
  std::ranges::set_difference(planned, found, std::back_inserter(missing));
  std::ranges::set_difference(found, planned, std::back_inserter(extra));
  for (const Words& wanted : missing) {
    if (const auto longer = found.lower_bound(wanted);
        file.ends_with(".json") && longer != found.end() &&
        std::ranges::mismatch(wanted, *longer).in1 == wanted.end())
      continue;
    const auto nearest = std::ranges::max_element(
        extra, {}, [&](const Words& other) { return likeness(wanted, other); });
    if (nearest == extra.end() || likeness(wanted, *nearest) == 0) {
      check.mismatches.push_back(
          {"missing-setting", node.node, file, join(wanted, " "), "", "add it"});
    } else {
      check.mismatches.push_back(
          {"setting", node.node, file, join(wanted, " "), join(*nearest, " "), "change it back"});
      extra.erase(nearest);
    }
  }
  for (const Words& other : extra) {
    if (matters(other, node))
      check.mismatches.push_back({"extra-setting", node.node, file, "", join(other, " "),
                                  "remove it, or add it to the templates"});
  }
}

}  // namespace

void check_configs(const Deployment& deployment, const std::set<std::string>& nodes,
                   const std::string& folder, Check& check) {
  namespace fs = std::filesystem;
  std::error_code absent;
  if (!fs::is_directory(folder, absent))
    throw InputError("{}: is no folder; name one with a folder for each node", folder);
  Configs configs(deployment);
  for (const PlannedNode& node : deployment.nodes) {
    throw_if_interrupted();
    if (!nodes.contains(node.node)) continue;
    configs.render(node, [&](const std::string& name, const std::string& text) {
      const std::string path = (fs::path(folder) / node.node / name).string();
      if (!fs::exists(path, absent)) {
        check.unchecked.push_back(path);
        return;
      }
      ++check.files;
      constexpr std::size_t most_mib = 32;
      compare(node, name, settings_in({name, text}),
              settings_in({path, read_text_file(path, most_mib)}), check);
    });
  }
}

}  // namespace rocelab::fabric
