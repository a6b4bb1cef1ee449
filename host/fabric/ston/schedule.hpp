#pragma once

#include "fabric/ston/jobs.hpp"
#include "fabric/ston/planner.hpp"

namespace rocelab::fabric {

/// Receives the events of a simulated cluster, in order. The `cluster` argument is the state after
/// the event. One exception: a job that is waiting for its circuits to switch is already in the
/// cluster, before its `started` event.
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
  /// The number of admissions that changed any circuit.
  std::uint64_t reconfigurations = 0;
  std::uint64_t circuits_made = 0;
  /// Jobs that had to wait for optical ports although enough GPUs were free.
  std::uint64_t blocked = 0;
};

/// Runs the jobs first come, first served, with no backfill. At equal times, finishes come before
/// admissions. A job runs for exactly its run time, whatever the network's performance. Changing
/// circuits takes `reconfiguration`, during which no other job is admitted. Throws InputError for a
/// job that can never run.
ScheduleCounts schedule_jobs(const JobList& list, Cluster cluster, TraceTime reconfiguration,
                             std::span<Observer* const> observers);

}  // namespace rocelab::fabric
