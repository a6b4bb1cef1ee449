#include <cmath>
#include <map>

#include "fabric/formats/topology_formats.hpp"
#include "fabric/topology/clos.hpp"

namespace rocelab::fabric {
namespace {

/// The key-value pairs of one section of an htsim topology file: the header, or one tier.
class Section {
 public:
  Section(std::string place, std::string title)
      : place_(std::move(place)), title_(std::move(title)) {}

  void add(const LineReader& lines, const Words& words, const Words& keys) {
    const std::string& key = keys[lines.parsed(
        "key", words[0], [&](std::string_view word) { return choose(word, keys); })];
    const std::uint32_t value = lines.count(key, words[1], key.ends_with("_ns") ? 0 : 1,
                                            key.ends_with("_ns") ? 1'000'000'000 : 100'000);
    if (!values_.try_emplace(key, value, lines.place()).second)
      lines.refuse("{} is given twice; keep one", words[0]);
  }

  std::uint32_t get(const std::string& key, std::optional<std::uint32_t> fallback = {}) const {
    if (const auto found = values_.find(key); found != values_.end()) return found->second.first;
    if (!fallback) throw InputError("{}: {} has no key \"{}\"; add it", place_, title_, key);
    return *fallback;
  }
  /// The key's value divided by `divisor`, which must divide it exactly. `what` describes the
  /// divisor in the error.
  std::uint32_t divided(const std::string& key, std::uint32_t divisor, const char* what) const {
    if (get(key) % divisor != 0) refuse(key, fmt::format("a multiple of {}, {}", what, divisor));
    return get(key) / divisor;
  }
  /// Throws InputError unless a redundant key has the value that the other keys imply.
  void expect(const std::string& key, double value,
              std::optional<std::uint32_t> fallback = {}) const {
    if (std::abs(get(key, fallback) - value) > 1e-9)
      refuse(key, fmt::format("{:g}, to match the other keys", value));
  }

 private:
  [[noreturn]] void refuse(const std::string& key, const std::string& cure) const {
    const auto found = values_.find(key);
    throw InputError("{}: \"{}\" is inconsistent; make it {}",
                     found == values_.end() ? place_ : found->second.second, key, cure);
  }

  /// Where the section begins.
  std::string place_;
  /// The section's name in errors, such as "tier 1".
  std::string title_;
  /// Each key's value, and its place in the file.
  std::map<std::string, std::pair<std::uint32_t, std::string>> values_;
};

Clos clos_of(const Section& header, const std::vector<Section>& tiers) {
  Clos clos;
  // Switches have no latency in this model. A path uses two cables of each switch that it crosses,
  // so each cable gets half of the switch's latency: 500 ps for each ns.
  for (std::size_t tier = 0; tier < tiers.size(); ++tier) {
    const std::int64_t switch_latencies_ns =
        tiers[tier].get("switch_latency_ns", 0) +
        (tier > 0 ? tiers[tier - 1].get("switch_latency_ns", 0) : 0);
    clos.specs.at(tier) = {gbps(tiers[tier].get("downlink_speed_gbps")),
                           tiers[tier].get("downlink_latency_ns") * Duration(1ns) +
                               switch_latencies_ns * Duration(500)};
    clos.bundles.at(tier) = tiers[tier].get("bundle", 1);
  }
  // A GPU has one cable, so tier 0's bundle must be 1, which is also its default.
  tiers[0].expect("bundle", 1, 1);
  clos.gpus_per_leaf = tiers[0].get("radix_down");
  clos.pods = header.divided("nodes", header.get("podsize"), "the pod's size");
  clos.leaves_per_pod = header.divided("podsize", clos.gpus_per_leaf, "tier 0's radix down");
  clos.spines_per_pod = tiers[0].divided("radix_up", clos.bundles[1], "the bundle above");
  if (tiers.size() == 3)
    clos.cores_per_plane = tiers[1].divided("radix_up", clos.bundles[2], "the bundle above");
  else
    header.expect("podsize", header.get("nodes"));
  for (std::size_t tier = 1; tier < tiers.size(); ++tier) {
    tiers[tier].expect("radix_down", clos.downlinks(tier));
    tiers[tier - 1].expect("oversubscribed", clos.oversubscription(tier - 1), 1);
  }
  return clos;
}

}  // namespace

Blueprint read_htsim_topology(const Source& source) {
  LineReader lines(source);
  Section header(source.path, "the header");
  std::vector<Section> tiers;
  for (Words words = lines.next(); !words.empty(); words = lines.next()) {
    if (words.size() != 2) lines.refuse("is not a key and a number; write one of each");
    if (lowercase(words[0]) == "tier") {
      tiers.emplace_back(lines.place(),
                         fmt::format("tier {}", lines.count("the next tier", words[1], tiers.size(),
                                                            tiers.size())));
    } else if (tiers.empty()) {
      header.add(lines, words, {"nodes", "tiers", "podsize"});
    } else {
      tiers.back().add(lines, words,
                       {"downlink_speed_gbps", "radix_up", "radix_down", "oversubscribed", "bundle",
                        "downlink_latency_ns", "switch_latency_ns", "queue_up", "queue_down"});
    }
  }
  if (tiers.size() < 2 || tiers.size() > 3)
    lines.refuse("the file ends with {} tiers; describe 2 or 3", tiers.size());
  header.expect("tiers", static_cast<double>(tiers.size()));
  const Clos clos = clos_of(header, tiers);
  return at_place(source.path, [&] { return blueprint_of(clos); });
}

FormattedFile write_htsim_topology(const Topology& topology) {
  const std::optional<Clos> found = as_clos(topology);
  if (!found)
    throw InputError(
        "{} is not a regular fat-tree numbered leaf by leaf, as htsim needs; write HPCC's format",
        topology.name());
  const Clos& clos = *found;
  std::string text = fmt::format("Nodes {}\nTiers {}\nPodsize {}\n", clos.gpus(), clos.tiers(),
                                 clos.gpus() / clos.pods);
  for (std::size_t tier = 0; tier < clos.tiers(); ++tier) {
    const auto& [rate, latency] = clos.specs.at(tier);
    if (rate.bits_per_second % gbps(1).bits_per_second != 0 || latency < 1ns ||
        latency % 1ns != Duration())
      throw InputError(
          "htsim needs whole Gb/s, and whole nanoseconds above zero; give them, as in --rate "
          "100Gbps --latency 1us");
    text += fmt::format(
        "\nTier {}\nDownlink_speed_Gbps {}\nRadix_Down {}\nDownlink_Latency_ns "
        "{}\nSwitch_Latency_ns 0\nBundle {}\n",
        tier, in_gbps(rate), clos.downlinks(tier), in_ns(latency), clos.bundles.at(tier));
    if (tier + 1 == clos.tiers()) break;
    const double ratio = clos.oversubscription(tier);
    if (std::abs(ratio - std::round(ratio)) > 1e-9)
      throw InputError(
          "htsim needs a whole oversubscription, and tier {} has {:.3g}; write HPCC's format", tier,
          ratio);
    text += fmt::format("Radix_Up {}\nOversubscribed {:.0f}\n", clos.uplinks(tier), ratio);
  }
  return {text};
}

}  // namespace rocelab::fabric
