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
    for (const Link link : topology.out_links(queue[next])) {
      const Node end = topology.end_of(link);
      if (heights[end] == no_tier) heights[queue.emplace_back(end)] = heights[queue[next]] + 1;
    }
  }
  return heights;
}

/// The cables between two adjacent tiers of a Clos. They form blocks of equal size. Within a block,
/// each of `lower` nodes has `bundle` cables to each of `upper` nodes.
struct Cabling {
  std::uint32_t lower = 0;
  std::uint32_t upper = 0;
  std::uint32_t bundle = 0;
  LinkSpec spec;
  /// Maps each block's upper nodes to its lower nodes. Both are in ascending order.
  std::map<std::vector<Node>, std::vector<Node>> blocks;
};

/// Empty if the cables that go up from `height` are not regular.
std::optional<Cabling> cabling_above(const Topology& topology,
                                     const std::vector<std::uint32_t>& heights,
                                     std::uint32_t height) {
  Cabling cabling;
  for (Node node = 0; node < topology.nodes(); ++node) {
    if (heights[node] != height) continue;
    std::map<Node, std::uint32_t> cables_to_upper;
    for (const Link link : topology.out_links(node)) {
      if (heights[topology.end_of(link)] < height) continue;
      if (cabling.blocks.empty() && cables_to_upper.empty()) cabling.spec = topology.spec_of(link);
      if (heights[topology.end_of(link)] == height || topology.spec_of(link) != cabling.spec)
        return {};
      ++cables_to_upper[topology.end_of(link)];
    }
    std::vector<Node> uppers;
    for (const auto& [upper, count] : cables_to_upper) {
      // Every bundle must have as many cables as the one before, unless it is the very first.
      if (count != std::exchange(cabling.bundle, count) &&
          !(cabling.blocks.empty() && uppers.empty()))
        return {};
      uppers.push_back(upper);
    }
    cabling.blocks[uppers].push_back(node);
  }
  cabling.upper = static_cast<std::uint32_t>(cabling.blocks.begin()->first.size());
  cabling.lower = static_cast<std::uint32_t>(cabling.blocks.begin()->second.size());
  const bool are_equal = std::ranges::all_of(cabling.blocks, [&](const auto& block) {
    return block.first.size() == cabling.upper && block.second.size() == cabling.lower;
  });
  const auto uppers = static_cast<std::size_t>(std::ranges::count(heights, height + 1));
  if (!are_equal || cabling.blocks.size() * cabling.upper != uppers) return {};
  return cabling;
}

/// Whether each leaf has consecutive GPUs, each pod has consecutive leaves, and each plane has one
/// spine of every pod.
bool is_in_order(const Topology& topology, const Clos& clos, const std::vector<Cabling>& cablings) {
  std::vector<std::uint32_t> pods(topology.nodes());
  for (const auto& [leaf, gpus] : cablings[0].blocks) {
    if (gpus.front() / clos.gpus_per_leaf != gpus.back() / clos.gpus_per_leaf) return false;
    pods[leaf.front()] = gpus.front() / clos.gpus_per_leaf / clos.leaves_per_pod;
  }
  for (const auto& [spines, leaves] : cablings[1].blocks) {
    const std::uint32_t pod = pods[leaves.front()];
    if (std::ranges::any_of(leaves, [&](Node leaf) { return pods[leaf] != pod; })) return false;
    for (const Node spine : spines) pods[spine] = pod;
  }
  if (cablings.size() < 3) return true;
  return std::ranges::all_of(cablings[2].blocks, [&](const auto& plane) {
    std::vector<std::uint32_t> counts(clos.pods);
    for (const Node spine : plane.second) ++counts[pods[spine]];
    return std::ranges::count(counts, 1U) == clos.pods;
  });
}

}  // namespace

double Clos::oversubscription(std::size_t tier) const {
  return downlinks(tier) * bytes_per_ns(specs.at(tier).rate) /
         (uplinks(tier) * bytes_per_ns(specs.at(tier + 1).rate));
}

Blueprint blueprint_of(const Clos& clos) {
  Blueprint blueprint;
  const auto add = [&](const char* tier, std::uint64_t groups, std::uint64_t each) {
    return blueprint.add_nodes(NodeKind::fabric_switch, tier, groups * each);
  };
  const auto join = [&](Node lower, Node upper, std::size_t tier) {
    for (std::uint32_t cable = 0; cable < clos.bundles.at(tier); ++cable)
      blueprint.join(lower, upper, clos.specs.at(tier));
  };
  blueprint.add_nodes(NodeKind::gpu, "gpu", clos.gpus());
  // The first node of each tier. GPUs come before them, so `leaves` is also the number of GPUs.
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
  // With flows split evenly over all paths, any pairing of the two halves' GPUs gets their full
  // rate divided by the worst oversubscription. No bisection can be smaller than that.
  const double leaf_ratio = clos.oversubscription(0);
  const double worst_ratio =
      std::max({1.0, leaf_ratio, clos.tiers() == 3 ? leaf_ratio * clos.oversubscription(1) : 1});
  const std::uint64_t full_bisection = clos.gpus() / 2 * clos.specs[0].rate.bits_per_second;
  blueprint.bisection_bound = Rate{
      static_cast<std::uint64_t>(std::llround(static_cast<double>(full_bisection) / worst_ratio))};
  // The known half is the GPUs of the first leaves, which rails interleave in the numbering.
  for (Gpu index = 0; index < leaves / 2; ++index) {
    const std::uint32_t leaf = index / clos.gpus_per_leaf;
    blueprint.known_half.push_back(
        (leaf / clos.rails * clos.gpus_per_leaf + index % clos.gpus_per_leaf) * clos.rails +
        leaf % clos.rails);
  }
  return blueprint;
}

std::optional<Clos> as_clos(const Topology& topology) {
  const std::vector<std::uint32_t> heights = heights_of(topology);
  const std::uint32_t tiers = std::ranges::max(heights);
  if (tiers < 2 || tiers > 3) return {};
  std::vector<Cabling> cablings;
  Clos clos;
  std::uint64_t cables = 0;
  for (std::uint32_t tier = 0; tier < tiers; ++tier) {
    std::optional<Cabling> found = cabling_above(topology, heights, tier);
    if (!found) return {};
    const Cabling& cabling = cablings.emplace_back(std::move(*found));
    clos.specs.at(tier) = cabling.spec;
    clos.bundles.at(tier) = cabling.bundle;
    cables += cabling.blocks.size() * cabling.lower * cabling.upper * cabling.bundle;
  }
  clos.gpus_per_leaf = cablings[0].lower;
  clos.pods = static_cast<std::uint32_t>(cablings[1].blocks.size());
  clos.leaves_per_pod = cablings[1].lower;
  clos.spines_per_pod = cablings[1].upper;
  clos.cores_per_plane = tiers == 3 ? cablings[2].upper : 0;
  const bool has_one_port = cablings[0].upper == 1 && cablings[0].bundle == 1;
  if (!has_one_port || cables != topology.cables().size() || (tiers == 2 && clos.pods > 1) ||
      !is_in_order(topology, clos, cablings))
    return {};
  return clos;
}

}  // namespace rocelab::fabric
