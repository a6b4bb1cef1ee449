#pragma once

#include "fabric/bisection.hpp"

namespace rocelab::fabric {

struct PartCounts {
  std::uint64_t gpus = 0;
  /// Both count those inside servers.
  std::uint64_t switches = 0;
  std::uint64_t cables = 0;
  std::uint64_t server_switches = 0;
  std::uint64_t server_cables = 0;
  std::uint64_t gpu_ports = 0;
  std::uint64_t switch_ports = 0;
  /// Of the fabric's largest switch.
  std::uint64_t radix = 0;
};

PartCounts count_parts(const Topology& topology);

/// A tier of switches, and the worst that one's failure does.
struct TierLoss {
  std::string tier;
  std::uint64_t switches = 0;
  std::uint64_t radix = 0;
  Node worst = 0;
  /// Those that lose the greater part of the fabric; and those that keep it, with a port less.
  std::uint64_t gpus_cut_off = 0;
  std::uint64_t gpus_slowed = 0;
};

struct Description {
  PartCounts parts;
  /// How many ordered pairs of distinct GPUs are this many links apart.
  std::vector<std::uint64_t> pairs_by_links;
  Bisection bisection;
  std::vector<TierLoss> tiers;

  std::uint64_t diameter_links() const { return pairs_by_links.size() - 1; }
  double mean_path_links() const;
};

Description describe(const Topology& topology);

}  // namespace rocelab::fabric
