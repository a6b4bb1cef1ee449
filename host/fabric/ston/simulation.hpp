#pragma once

#include "fabric/ston/schedule.hpp"

namespace rocelab::fabric {

struct Terms {
  Phases phases = Phases::apart;
  Rate rate = gbps(200);
  /// What each GPU sends in one AlltoAll, its own share included.
  Bytes volume{96 << 20};
  TraceTime reconfiguration = 10ms;

  /// For one link to carry `volume`.
  Nanoseconds unit() const {
    return Nanoseconds(8e9 * static_cast<double>(volume.count) /
                       static_cast<double>(rate.bits_per_second));
  }
};

struct Performance {
  ScheduleCounts counts;
  /// Over all flows, each weighed by how long its job runs.
  Nanoseconds mean_fct{};
  Nanoseconds p50_fct{};
  Nanoseconds p95_fct{};
  Nanoseconds p99_fct{};
  std::vector<Nanoseconds> fct_quantiles;
  Nanoseconds lower_bound{};
  /// The plain mean of the jobs' means, of those that have flows.
  Nanoseconds mean_job_fct{};
  Nanoseconds mean_wait{};
  Nanoseconds longest_wait{};
  TraceTime makespan{};

  /// The mean of how many more supernodes a job has than it needs; and over time, the share of free
  /// GPUs that lie in supernodes which are partly taken.
  double extra_supernodes = 0;
  double stranded = 0;
  /// Over time: the share of the GPUs that are taken, and of the ports that routes use.
  double gpu_use = 0;
  double port_use = 0;
  /// Of the links that a job uses: their mean load, over that of its busiest. Weighed as the times
  /// are.
  double circuit_balance = 0;
  double torus_balance = 0;
};

/// `others` are told of every event too. Throws as `play_jobs` does.
Performance simulate(const JobList& list, const Hardware& hardware, const Policy& policy,
                     const Terms& terms, std::vector<Observer*> others = {});

}  // namespace rocelab::fabric
