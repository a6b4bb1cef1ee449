#pragma once

#include "fabric/ston/cluster.hpp"

namespace rocelab::fabric {

/// A bit for each OCS.
using PortSet = std::uint64_t;

/// What a cluster offers to a job that exchanges together with all others, and what later jobs lose
/// by each GPU and port that it takes.
///
/// Loads are multiples of what one GPU sends. A circuit's flows take as long as its load, so its
/// cost is the square of that, and all costs are in this unit.
class Prospects {
 public:
  /// `cluster` must outlive it.
  Prospects(const Cluster& cluster, std::uint32_t gpus);

  const Cluster& cluster() const { return cluster_; }
  std::uint32_t gpus() const { return gpus_; }
  /// The circuits that running jobs use, and for each port the load of its circuit.
  const Wiring& pinned() const { return pinned_; }
  const std::vector<double>& loads() const { return loads_; }
  /// For each supernode, the ports that work and are not pinned.
  const std::vector<PortSet>& spare() const { return spare_; }
  /// How many times its size the job may spread over, since the cluster is likely to leave that
  /// much empty.
  double dilation() const { return dilation_; }

  double loss(Supernode supernode, std::uint32_t gpus, std::uint32_t ports) const {
    return outlook(supernode, gpus, ports) - outlook(supernode, 0, 0);
  }
  /// Of a pinned circuit, which the job may keep pinned after its owners have gone; and of a port
  /// in a supernode where the job has no GPU. Without it, a job that is short of ports leaves the
  /// next ones shorter.
  double rent() const { return rent_; }

 private:
  double outlook(Supernode supernode, std::uint32_t gpus, std::uint32_t ports) const;

  const Cluster& cluster_;
  std::uint32_t gpus_;
  Wiring pinned_;
  std::vector<double> loads_;
  std::vector<PortSet> spare_;
  /// The cost of a port with its part of a full supernode's load.
  double port_cost_;
  double dilation_ = 1;
  /// How much later jobs count, against this one.
  double weight_ = 1;
  double rent_ = 0;
  /// How many ports should stay spare beside GPUs that are not the job's, so that no later job
  /// waits for want of a circuit.
  double reserve_ = 0;
};

}  // namespace rocelab::fabric
