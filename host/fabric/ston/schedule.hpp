#pragma once

#include "fabric/ston/jobs.hpp"
#include "fabric/ston/planner.hpp"

namespace rocelab::fabric {

/// Is told what happens, in order. The cluster is as each event leaves it, but for the job that is
/// about to start, which it has from the first disconnect on.
class Observer {
 public:
  virtual ~Observer() = default;

  virtual void disconnected(TraceTime /*now*/, const Circuit& /*circuit*/) {}
  virtual void connected(TraceTime /*now*/, const Circuit& /*circuit*/) {}
  virtual void started(TraceTime /*now*/, const Submission& /*job*/, const Cluster& /*cluster*/) {}
  virtual void finished(TraceTime /*now*/, const Submission& /*job*/, const Cluster& /*cluster*/) {}
};

struct ScheduleCounts {
  std::uint64_t finished = 0;
  /// Admissions that changed any circuit, and the circuits that they made.
  std::uint64_t reconfigurations = 0;
  std::uint64_t circuits_made = 0;
  /// Jobs that had their GPUs, and waited for ports.
  std::uint64_t blocked = 0;
};

/// First come, first served, with no backfill; finishes go before admissions. A job ends its run
/// time after its start, since the network is not taken to stretch it. No job is admitted while the
/// switches move, which takes `reconfiguration`. Throws InputError for a job that can never run.
ScheduleCounts play_jobs(const JobList& list, Cluster cluster, TraceTime reconfiguration,
                         std::span<Observer* const> observers);

}  // namespace rocelab::fabric
