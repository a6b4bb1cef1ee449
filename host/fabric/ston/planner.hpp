#pragma once

#include "fabric/ston/cluster.hpp"

// What both `ston plan` and the simulator run.
namespace rocelab::fabric {

Cluster new_cluster(Hardware hardware, const Policy& policy);

/// Where a job is to run, and the circuits that there are then to be.
struct Proposal {
  Placement placement;
  Wiring wiring;
  /// Those of them that its routes may take, if not all. A circuit on a route is lost to later
  /// jobs.
  std::optional<Wiring> usable;
};

/// Empty if too few GPUs are free, or if they cannot be connected without disturbing a running job.
std::optional<Proposal> propose(const Cluster& cluster, std::uint32_t gpus);

/// Carries out a proposal, and routes the job.
Cluster::Rewiring admit(Cluster& cluster, const std::string& id, const Proposal& proposal);

/// Its circuits stay until another job wants their ports.
Job release(Cluster& cluster, const std::string& id);

struct Mending {
  Cluster::Rewiring rewiring;
  /// Jobs that have new routes; that are cut apart, and have none; and that lost a GPU, and are
  /// gone.
  Words rerouted;
  Words partitioned;
  Words evicted;
};

/// Takes in hardware of which other parts have failed or been repaired.
Mending mend(Cluster& cluster, const Hardware& hardware);

}  // namespace rocelab::fabric
