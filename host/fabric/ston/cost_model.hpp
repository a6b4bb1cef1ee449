#pragma once

#include "fabric/ston/cluster.hpp"

namespace rocelab::fabric {

/// A set of one supernode's ports, with a bit for each OCS.
using PortSet = std::uint64_t;

/// The costs by which the policy `best` judges placements and circuits for one new job, when all
/// jobs communicate at once. It knows which ports are still spare, and estimates what future jobs
/// lose through each GPU and port that this job takes.
///
/// Loads are multiples of what one GPU sends. Both the number of flows on a circuit and the time of
/// each grow with its load, so a circuit's cost is its load squared. All costs are in that unit.
class CostModel {
 public:
  /// `gpus` is the size of the new job. `cluster` must outlive this object.
  CostModel(const Cluster& cluster, std::uint32_t gpus);

  const Cluster& cluster() const { return cluster_; }
  std::uint32_t gpus() const { return gpus_; }
  /// The pinned circuits: those that running jobs use, which must not be rewired.
  const Wiring& pinned() const { return pinned_; }
  /// For each port, the load that running jobs put on its circuit.
  const std::vector<double>& loads() const { return loads_; }
  /// For each supernode, the ports that work and are not pinned.
  const std::vector<PortSet>& spare() const { return spare_; }
  /// How widely the job may spread: its supernodes may have this many times as many GPUs as it
  /// needs. It is above 1 when recent load suggests that other jobs will not need the room.
  double spread_factor() const { return spread_factor_; }

  /// The cost to future jobs if this job takes `gpus` GPUs and `ports` spare ports of a supernode.
  double opportunity_cost(Supernode supernode, std::uint32_t gpus, std::uint32_t ports) const {
    return future_cost(supernode, gpus, ports) - future_cost(supernode, 0, 0);
  }
  /// The charge for sharing a pinned circuit, which then may stay pinned after its owners finish.
  /// It also applies to a port in a supernode where the job has no GPU. Without it, a job that is
  /// short of ports would pass a worse shortage on to the next jobs.
  double borrowing_cost() const { return borrowing_cost_; }

 private:
  double future_cost(Supernode supernode, std::uint32_t gpus, std::uint32_t ports) const;

  const Cluster& cluster_;
  std::uint32_t gpus_;
  Wiring pinned_;
  std::vector<double> loads_;
  std::vector<PortSet> spare_;
  /// The cost of a port that carries an equal share of a full supernode's traffic.
  double port_cost_;
  double spread_factor_ = 1;
  /// The weight of future jobs' costs, relative to this job's.
  double future_weight_ = 1;
  double borrowing_cost_ = 0;
  /// The number of ports to keep spare in a supernode that has room for other jobs, so that they
  /// are not blocked for lack of a circuit.
  double reserved_ports_ = 0;
};

}  // namespace rocelab::fabric
