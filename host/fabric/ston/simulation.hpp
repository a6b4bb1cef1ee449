#pragma once

#include "fabric/ston/schedule.hpp"

namespace rocelab::fabric {

/// The traffic and timing parameters of a STON simulation.
struct StonOptions {
  Phases phases = Phases::apart;
  Rate rate = gbps(200);
  /// Each GPU's buffer in one AlltoAll, including the part that it keeps.
  Bytes volume{96 << 20};
  /// The time that an OCS needs to change its circuits.
  TraceTime reconfiguration = 10ms;

  /// The time that one link needs to carry `volume`.
  Nanoseconds volume_time() const {
    return Nanoseconds(8e9 * static_cast<double>(volume.count) /
                       static_cast<double>(rate.bits_per_second));
  }
};

/// The results of simulating one job list under one policy.
struct Performance {
  ScheduleCounts counts;
  /// Flow completion times (FCT) over all flows, each weighted by how long its job runs.
  Nanoseconds mean_fct{};
  Nanoseconds p50_fct{};
  Nanoseconds p95_fct{};
  Nanoseconds p99_fct{};
  std::vector<Nanoseconds> fct_quantiles;
  /// A lower bound on `mean_fct` under any policy.
  Nanoseconds lower_bound{};
  /// The unweighted mean of each job's mean FCT. Single-GPU jobs have no flows, and do not count.
  Nanoseconds mean_job_fct{};
  Nanoseconds mean_wait{};
  Nanoseconds max_wait{};
  TraceTime makespan{};

  /// The mean number of supernodes that a job spans beyond the fewest that could hold it.
  double extra_supernodes = 0;
  /// The time average of the fraction of free GPUs that lie in partly occupied supernodes.
  double stranded_gpus = 0;
  /// The time average of the fraction of GPUs that are allocated.
  double gpu_use = 0;
  /// The time average of the fraction of ports that routes use.
  double port_use = 0;
  /// The mean load on a job's circuits and on its torus links, relative to its busiest link. 1 is
  /// perfectly balanced. Jobs are weighted as for `mean_fct`.
  double circuit_balance = 0;
  double torus_balance = 0;
};

/// Simulates a job list on a new cluster. The observers in `others` also receive every event.
/// Throws as `schedule_jobs` does.
Performance simulate(const JobList& list, const Hardware& hardware, const Policy& policy,
                     const StonOptions& options, std::vector<Observer*> others = {});

}  // namespace rocelab::fabric
