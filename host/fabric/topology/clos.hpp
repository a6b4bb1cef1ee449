#pragma once

#include "fabric/topology/topology.hpp"

namespace rocelab::fabric {

/// A folded Clos network of two or three tiers. In a pod, every leaf joins every spine. The spines
/// at one place in their pods make a plane, and join all of that plane's cores.
struct Clos {
  std::uint32_t pods = 1;
  std::uint32_t leaves_per_pod = 1;
  std::uint32_t spines_per_pod = 1;
  /// None makes it two tiers, with one pod.
  std::uint32_t cores_per_plane = 0;
  std::uint32_t gpus_per_leaf = 1;
  /// Of the cables that go down from a leaf, a spine and a core; and how many run side by side.
  std::array<LinkTerms, 3> terms{};
  std::array<std::uint32_t, 3> bundles{1, 1, 1};
  /// Each group of this many leaves takes its GPUs in turn, so that a leaf has the same GPU of
  /// many servers.
  std::uint32_t rails = 1;

  std::uint32_t tiers() const { return cores_per_plane > 0 ? 3 : 2; }
  std::uint64_t gpus() const { return std::uint64_t{pods} * leaves_per_pod * gpus_per_leaf; }
  /// The cables of one switch of a tier.
  std::uint32_t downlinks(std::size_t tier) const {
    return std::array{gpus_per_leaf, leaves_per_pod, pods}.at(tier) * bundles.at(tier);
  }
  std::uint32_t uplinks(std::size_t tier) const {
    return std::array{spines_per_pod, cores_per_plane}.at(tier) * bundles.at(tier + 1);
  }
  /// What comes down to a switch of the tier, over what can go up from it.
  double oversubscription(std::size_t tier) const;
};

/// Throws InputError past a limit.
Blueprint blueprint_of(const Clos& clos);

/// The Clos with no rails that has these cables, however its switches are numbered.
std::optional<Clos> as_clos(const Topology& topology);

}  // namespace rocelab::fabric
