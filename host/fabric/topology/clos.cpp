#include "fabric/topology/clos.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

namespace rocelab::fabric {
namespace {

constexpr std::uint32_t no_tier = ~0U;

/// The distance of each node from the nearest GPU.
std::vector<std::uint32_t> heights_of(const Topology& topology) {
  std::vector<std::uint32_t> heights(topology.nodes(), no_tier);
  std::vector<Node> queue;
  for (Gpu gpu = 0; gpu < topology.gpus(); ++gpu) heights[queue.emplace_back(gpu)] = 0;
  for (std::size_t next = 0; next < queue.size(); ++next) {
    for (const Link link : topology.exits(queue[next])) {
      const Node end = topology.end_of(link);
      if (heights[end] == no_tier) heights[queue.emplace_back(end)] = heights[queue[next]] + 1;
    }
  }
  return heights;
}

/// The cables between two heights, if they make equal blocks in which each lower node joins each
/// upper one alike.
struct Cabling {
  std::uint32_t lower = 0;
  std::uint32_t upper = 0;
  std::uint32_t bundle = 0;
  LinkTerms terms;
  /// The lower nodes of each block, ascending, by the block's upper nodes.
  std::map<std::vector<Node>, std::vector<Node>> blocks;
};

std::optional<Cabling> stage_above(const Topology& topology,
                                   const std::vector<std::uint32_t>& heights,
                                   std::uint32_t height) {
  Cabling stage;
  for (Node node = 0; node < topology.nodes(); ++node) {
    if (heights[node] != height) continue;
    std::map<Node, std::uint32_t> above;
    for (const Link link : topology.exits(node)) {
      if (heights[topology.end_of(link)] < height) continue;
      if (stage.blocks.empty() && above.empty()) stage.terms = topology.terms_of(link);
      if (heights[topology.end_of(link)] == height || topology.terms_of(link) != stage.terms)
        return {};
      ++above[topology.end_of(link)];
    }
    std::vector<Node> uppers;
    for (const auto& [upper, count] : above) {
      if (count != std::exchange(stage.bundle, count) && !(stage.blocks.empty() && uppers.empty()))
        return {};
      uppers.push_back(upper);
    }
    stage.blocks[uppers].push_back(node);
  }
  stage.upper = static_cast<std::uint32_t>(stage.blocks.begin()->first.size());
  stage.lower = static_cast<std::uint32_t>(stage.blocks.begin()->second.size());
  const bool are_equal = std::ranges::all_of(stage.blocks, [&](const auto& block) {
    return block.first.size() == stage.upper && block.second.size() == stage.lower;
  });
  const auto uppers = static_cast<std::size_t>(std::ranges::count(heights, height + 1));
  if (!are_equal || stage.blocks.size() * stage.upper != uppers) return {};
  return stage;
}

/// Each leaf must have a run of GPUs, each pod a run of leaves, and each plane one spine of each
/// pod.
bool is_in_order(const Topology& topology, const Clos& clos, const std::vector<Cabling>& stages) {
  std::vector<std::uint32_t> pods(topology.nodes());
  for (const auto& [leaf, gpus] : stages[0].blocks) {
    if (gpus.front() / clos.gpus_per_leaf != gpus.back() / clos.gpus_per_leaf) return false;
    pods[leaf.front()] = gpus.front() / clos.gpus_per_leaf / clos.leaves_per_pod;
  }
  for (const auto& [spines, leaves] : stages[1].blocks) {
    const std::uint32_t pod = pods[leaves.front()];
    if (std::ranges::any_of(leaves, [&](Node leaf) { return pods[leaf] != pod; })) return false;
    for (const Node spine : spines) pods[spine] = pod;
  }
  return stages.size() < 3 || std::ranges::all_of(
                                  stages[2].blocks,
                                  [&](const auto& plane) {
                                    std::vector<std::uint32_t> counts(clos.pods);
                                    for (const Node spine : plane.second) ++counts[pods[spine]];
                                    return std::ranges::count(counts, 1U) == clos.pods;
                                  });
}

}  // namespace

double Clos::oversubscription(std::size_t tier) const {
  return downlinks(tier) * bytes_per_ns(terms.at(tier).rate) /
         (uplinks(tier) * bytes_per_ns(terms.at(tier + 1).rate));
}

Blueprint blueprint_of(const Clos& clos) {
  Blueprint blueprint;
  const auto add = [&](const char* tier, std::uint64_t groups, std::uint64_t each) {
    return blueprint.add_nodes(NodeKind::fabric_switch, tier, groups * each);
  };
  const auto join = [&](Node lower, Node upper, std::size_t tier) {
    for (std::uint32_t cable = 0; cable < clos.bundles.at(tier); ++cable)
      blueprint.join(lower, upper, clos.terms.at(tier));
  };
  blueprint.add_nodes(NodeKind::gpu, "gpu", clos.gpus());
  const Node leaves = add("leaf", clos.pods, clos.leaves_per_pod);
  const Node spines = add("spine", clos.pods, clos.spines_per_pod);
  const Node cores = add("core", clos.spines_per_pod, clos.cores_per_plane);
  for (Gpu gpu = 0; gpu < leaves; ++gpu) {
    const std::uint32_t group = gpu / clos.gpus_per_leaf / clos.rails;
    join(gpu, leaves + group * clos.rails + gpu % clos.rails, 0);
  }
  for (std::uint32_t leaf = 0; leaf < spines - leaves; ++leaf) {
    const Node first = spines + leaf / clos.leaves_per_pod * clos.spines_per_pod;
    for (Node spine = first; spine < first + clos.spines_per_pod; ++spine)
      join(leaves + leaf, spine, 1);
  }
  for (std::uint32_t spine = 0; spine < cores - spines; ++spine) {
    const Node first = cores + spine % clos.spines_per_pod * clos.cores_per_plane;
    for (Node core = first; core < first + clos.cores_per_plane; ++core)
      join(spines + spine, core, 2);
  }
  // Split evenly, any pairing of the two halves' GPUs gets this share of their rate.
  const double below = clos.oversubscription(0);
  const double thinning =
      std::max({1.0, below, clos.tiers() == 3 ? below * clos.oversubscription(1) : 1});
  const std::uint64_t unthinned = clos.gpus() / 2 * clos.terms[0].rate.bits_per_second;
  blueprint.bisection_floor =
      Rate{static_cast<std::uint64_t>(std::llround(static_cast<double>(unthinned) / thinning))};
  for (Gpu place = 0; place < leaves / 2; ++place) {
    const std::uint32_t leaf = place / clos.gpus_per_leaf;
    blueprint.narrow_half.push_back(
        (leaf / clos.rails * clos.gpus_per_leaf + place % clos.gpus_per_leaf) * clos.rails +
        leaf % clos.rails);
  }
  return blueprint;
}

std::optional<Clos> as_clos(const Topology& topology) {
  const std::vector<std::uint32_t> heights = heights_of(topology);
  const std::uint32_t tiers = std::ranges::max(heights);
  if (tiers < 2 || tiers > 3) return {};
  std::vector<Cabling> stages;
  Clos clos;
  std::uint64_t cables = 0;
  for (std::uint32_t tier = 0; tier < tiers; ++tier) {
    std::optional<Cabling> found = stage_above(topology, heights, tier);
    if (!found) return {};
    const Cabling& stage = stages.emplace_back(std::move(*found));
    clos.terms.at(tier) = stage.terms;
    clos.bundles.at(tier) = stage.bundle;
    cables += stage.blocks.size() * stage.lower * stage.upper * stage.bundle;
  }
  clos.gpus_per_leaf = stages[0].lower;
  clos.pods = static_cast<std::uint32_t>(stages[1].blocks.size());
  clos.leaves_per_pod = stages[1].lower;
  clos.spines_per_pod = stages[1].upper;
  clos.cores_per_plane = tiers == 3 ? stages[2].upper : 0;
  const bool has_one_port = stages[0].upper == 1 && stages[0].bundle == 1;
  if (!has_one_port || cables != topology.cables().size() || (tiers == 2 && clos.pods > 1) ||
      !is_in_order(topology, clos, stages))
    return {};
  return clos;
}

}  // namespace rocelab::fabric
