#pragma once

#include "fabric/bisection.hpp"

namespace rocelab::fabric {

struct PartCounts {
  std::uint64_t gpus = 0;
  /// `switches` and `cables` include those inside servers.
  std::uint64_t switches = 0;
  std::uint64_t cables = 0;
  std::uint64_t server_switches = 0;
  std::uint64_t server_cables = 0;
  std::uint64_t gpu_ports = 0;
  std::uint64_t switch_ports = 0;
  /// The port count of the largest switch outside the servers.
  std::uint64_t radix = 0;
};

PartCounts count_parts(const Topology& topology);

/// A tier of switches, and the worst effect that the failure of one of them has.
struct TierFailure {
  std::string tier;
  std::uint64_t switches = 0;
  std::uint64_t radix = 0;
  /// The switch whose failure cuts off the most GPUs or, in a tie, slows the most.
  Node worst = 0;
  /// GPUs that the failure of switch `worst` disconnects from the largest part of the fabric.
  std::uint64_t gpus_cut_off = 0;
  /// GPUs that lose a port but stay connected.
  std::uint64_t gpus_slowed = 0;
};

/// The static properties of a topology, which need no traffic to compute.
struct Description {
  PartCounts parts;
  /// Element n is the number of ordered GPU pairs whose shortest path has n links.
  std::vector<std::uint64_t> pairs_by_hops;
  Bisection bisection;
  std::vector<TierFailure> tiers;

  std::uint64_t diameter_links() const { return pairs_by_hops.size() - 1; }
  double mean_path_links() const;
};

Description describe(const Topology& topology);

}  // namespace rocelab::fabric
