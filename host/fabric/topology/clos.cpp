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
/// each node of the lower tier has `bundle` cables to each node of the upper tier.
struct Cabling {
  std::uint32_t lowers_per_block = 0;
  std::uint32_t uppers_per_block = 0;
  std::uint32_t bundle = 0;
  LinkSpec spec;
  /// Maps each block's upper nodes to its lower nodes. Both are in ascending order.
  std::map<std::vector<Node>, std::vector<Node>> blocks;
};

/// The cabling from the nodes at `height` to the tier above. Empty if those cables differ in rate
/// or latency, or do not form equal blocks.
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
  cabling.uppers_per_block = static_cast<std::uint32_t>(cabling.blocks.begin()->first.size());
  cabling.lowers_per_block = static_cast<std::uint32_t>(cabling.blocks.begin()->second.size());
  const bool equal_blocks = std::ranges::all_of(cabling.blocks, [&](const auto& block) {
    return block.first.size() == cabling.uppers_per_block &&
           block.second.size() == cabling.lowers_per_block;
  });
  // Each node of the upper tier must be in exactly one block.
  const auto upper_nodes = static_cast<std::size_t>(std::ranges::count(heights, height + 1));
  if (!equal_blocks || cabling.blocks.size() * cabling.uppers_per_block != upper_nodes) return {};
  return cabling;
}

/// Whether each leaf has consecutive GPUs, each pod has consecutive leaves, and each plane has one
/// spine of every pod. `cablings` joins GPUs to leaves, leaves to spines, and spines to any cores.
bool is_in_order(const Topology& topology, const Clos& clos, const std::vector<Cabling>& cablings) {
  std::vector<std::uint32_t> pod_of(topology.nodes());
  for (const auto& [leaf, gpus] : cablings[0].blocks) {
    if (gpus.front() / clos.gpus_per_leaf != gpus.back() / clos.gpus_per_leaf) return false;
    pod_of[leaf.front()] = gpus.front() / clos.gpus_per_leaf / clos.leaves_per_pod;
  }
  for (const auto& [spines, leaves] : cablings[1].blocks) {
    const std::uint32_t pod = pod_of[leaves.front()];
    if (std::ranges::any_of(leaves, [&](Node leaf) { return pod_of[leaf] != pod; })) return false;
    for (const Node spine : spines) pod_of[spine] = pod;
  }
  if (cablings.size() < 3) return true;
  return std::ranges::all_of(cablings[2].blocks, [&](const auto& plane) {
    std::vector<std::uint32_t> spines_by_pod(clos.pods);
    for (const Node spine : plane.second) ++spines_by_pod[pod_of[spine]];
    return std::ranges::count(spines_by_pod, 1U) == clos.pods;
  });
}

}  // namespace

double Clos::oversubscription(std::size_t tier) const {
  return downlinks(tier) * bytes_per_ns(specs.at(tier).rate) /
         (uplinks(tier) * bytes_per_ns(specs.at(tier + 1).rate));
}

Blueprint blueprint_of(const Clos& clos) {
  Blueprint blueprint;
  const auto add = [&](const char* tier, std::uint64_t groups, std::uint64_t per_group) {
    return blueprint.add_nodes(NodeKind::fabric_switch, tier, groups * per_group);
  };
  const auto join = [&](Node lower, Node upper, std::size_t tier) {
    for (std::uint32_t cable = 0; cable < clos.bundles.at(tier); ++cable)
      blueprint.join(lower, upper, clos.specs.at(tier));
  };
  blueprint.add_nodes(NodeKind::gpu, "gpu", clos.gpus());
  const Node first_leaf = add("leaf", clos.pods, clos.leaves_per_pod);
  const Node first_spine = add("spine", clos.pods, clos.spines_per_pod);
  const Node first_core = add("core", clos.spines_per_pod, clos.cores_per_plane);
  // Leaves come in groups of `rails`, and a group's GPUs are dealt to its leaves in turn.
  for (Gpu gpu = 0; gpu < clos.gpus(); ++gpu) {
    const std::uint32_t group = gpu / clos.gpus_per_leaf / clos.rails;
    join(gpu, first_leaf + group * clos.rails + gpu % clos.rails, 0);
  }
  for (std::uint32_t leaf = 0; leaf < first_spine - first_leaf; ++leaf) {
    const Node first = first_spine + leaf / clos.leaves_per_pod * clos.spines_per_pod;
    for (Node spine = first; spine < first + clos.spines_per_pod; ++spine)
      join(first_leaf + leaf, spine, 1);
  }
  for (std::uint32_t spine = 0; spine < first_core - first_spine; ++spine) {
    const Node first = first_core + spine % clos.spines_per_pod * clos.cores_per_plane;
    for (Node core = first; core < first + clos.cores_per_plane; ++core)
      join(first_spine + spine, core, 2);
  }
  // A lower bound on the bisection. However the GPUs are halved, each GPU of one half can send to a
  // partner in the other at its link's rate divided by the worst oversubscription, if flows are
  // split evenly over all paths. So the cut carries at least gpus / 2 times that rate.
  const double leaf_ratio = clos.oversubscription(/*tier=*/0);
  const double worst_ratio =
      std::max({1.0, leaf_ratio, clos.tiers() == 3 ? leaf_ratio * clos.oversubscription(1) : 1});
  const std::uint64_t full_bisection = clos.gpus() / 2 * clos.specs[0].rate.bits_per_second;
  blueprint.bisection_bound = Rate{
      static_cast<std::uint64_t>(std::llround(static_cast<double>(full_bisection) / worst_ratio))};
  // List one half of a small bisection: the GPUs of the first leaves. `index` counts GPUs leaf by
  // leaf, and the formula turns it into the GPU's number, which differs if there are rails.
  for (Gpu index = 0; index < clos.gpus() / 2; ++index) {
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
    cables += cabling.blocks.size() * cabling.lowers_per_block * cabling.uppers_per_block *
              cabling.bundle;
  }
  clos.gpus_per_leaf = cablings[0].lowers_per_block;
  clos.pods = static_cast<std::uint32_t>(cablings[1].blocks.size());
  clos.leaves_per_pod = cablings[1].lowers_per_block;
  clos.spines_per_pod = cablings[1].uppers_per_block;
  clos.cores_per_plane = tiers == 3 ? cablings[2].uppers_per_block : 0;
  const bool each_gpu_has_one_cable = cablings[0].uppers_per_block == 1 && cablings[0].bundle == 1;
  if (!each_gpu_has_one_cable || cables != topology.cables().size() ||
      (tiers == 2 && clos.pods > 1) || !is_in_order(topology, clos, cablings))
    return {};
  return clos;
}

}  // namespace rocelab::fabric
