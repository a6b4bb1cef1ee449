#pragma once

#include "fabric/topology/topology.hpp"

namespace rocelab::fabric {

/// A folded Clos network of two or three tiers. Within a pod, every leaf connects to every spine.
/// The spines with the same index in their pods form a plane, and each connects to all of that
/// plane's cores.
struct Clos {
  std::uint32_t pods = 1;
  std::uint32_t leaves_per_pod = 1;
  std::uint32_t spines_per_pod = 1;
  /// Zero means a two-tier network with a single pod.
  std::uint32_t cores_per_plane = 0;
  std::uint32_t gpus_per_leaf = 1;
  /// The downlinks of a leaf, a spine and a core, in that order.
  std::array<LinkSpec, 3> specs{};
  /// For the same three tiers, the number of parallel cables between two connected nodes.
  std::array<std::uint32_t, 3> bundles{1, 1, 1};
  /// In a rail-optimized network, consecutive GPUs go to this many different leaves. A leaf then
  /// serves the same GPU position in many servers.
  std::uint32_t rails = 1;

  std::uint32_t tiers() const { return cores_per_plane > 0 ? 3 : 2; }
  std::uint64_t gpus() const { return std::uint64_t{pods} * leaves_per_pod * gpus_per_leaf; }
  /// The cable counts of one switch. Tier 0 is the leaves.
  std::uint32_t downlinks(std::size_t tier) const {
    return std::array{gpus_per_leaf, leaves_per_pod, pods}.at(tier) * bundles.at(tier);
  }
  std::uint32_t uplinks(std::size_t tier) const {
    return std::array{spines_per_pod, cores_per_plane}.at(tier) * bundles.at(tier + 1);
  }
  /// The downlink capacity of one of the tier's switches, divided by its uplink capacity.
  double oversubscription(std::size_t tier) const;
};

/// Throws InputError if the network has too many nodes or cables.
Blueprint blueprint_of(const Clos& clos);

/// Recognises a topology as a Clos without rails, however its switches are numbered.
std::optional<Clos> as_clos(const Topology& topology);

}  // namespace rocelab::fabric
