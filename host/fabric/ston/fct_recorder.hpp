#pragma once

#include "fabric/distribution.hpp"
#include "fabric/ston/alltoall_flows.hpp"
#include "fabric/ston/lower_bound.hpp"
#include "fabric/ston/simulation.hpp"
#include "fabric/ston/weighted_max_min.hpp"

namespace rocelab::fabric {

/// Computes and accumulates the flow completion times (FCT) of the running jobs.
///
/// Flows start together, and their rates are weighted by their sizes. The flows that finish first
/// are then not limiting any other flow, so all flows keep their initial rates. One water-filling
/// is therefore exact until the set of jobs changes.
///
/// STON's forwarding rule adds a second wave: a flow that is relayed through a supernode where
/// another job runs is delayed until all undelayed flows have finished.
class FctRecorder final : public Observer {
 public:
  FctRecorder(const Hardware& hardware, const Policy& policy, const StonOptions& options)
      : options_(options),
        delays_flows_(policy.has(Policy::Part::forwarding)),
        max_min_(hardware.links()),
        lower_bound_(hardware),
        jobs_in_(hardware.supernodes()) {}

  void started(TraceTime now, const Submission& job, const Cluster& cluster) override;
  void finished(TraceTime now, const Submission& job, const Cluster& cluster) override;
  void report(Performance& outcome);

 private:
  struct RunningJob {
    AlltoAllFlows alltoall;
    std::vector<Supernode> supernodes;
    /// The job's relays in which other jobs run.
    std::vector<Supernode> busy_relays;
    /// For each flow, whether one of `busy_relays` delays it.
    std::vector<std::uint8_t> delayed;
    /// Pairs of a transfer time and a number of flows: [0] for undelayed flows, and [1] for delayed
    /// ones, without their delay. They are valid until a job that shares a link starts or finishes.
    std::array<std::vector<std::pair<Nanoseconds, std::uint32_t>>, 2> times;
    bool is_stale = true;
    /// The weighted sum of the job's FCTs.
    Nanoseconds sum{};
    /// The total weight of `sum`, which is flows times seconds.
    double weight = 0;
  };

  /// Accumulates the mean load on the job's links, relative to its busiest link.
  void record_balance(const AlltoAllFlows& alltoall, const Hardware& hardware, double weight);
  void compute_times(std::span<RunningJob* const> jobs);
  /// Records the job's FCTs with a weight of `seconds`. Its delayed flows start after `delay`.
  void record(RunningJob& job, Nanoseconds delay, double seconds);
  void retire(const RunningJob& job);
  /// Records the FCTs for the interval since the last start or finish, weighted by its length.
  void close_interval(TraceTime now);
  using Groups = std::map<std::size_t, std::vector<RunningJob*>>;
  Groups stale_groups();

  StonOptions options_;
  /// Whether the policy has STON's forwarding rule.
  bool delays_flows_;
  WeightedMaxMin max_min_;
  LowerBound lower_bound_;
  std::map<const Submission*, RunningJob> running_;
  /// For each supernode, the number of running multi-GPU jobs that have GPUs in it.
  std::vector<std::uint32_t> jobs_in_;
  /// The supernodes that were used by jobs that finished since the last interval.
  std::vector<Supernode> vacated_;
  TraceTime interval_start_{};

  Distribution flow_fcts_;
  Distribution job_mean_fcts_;
  /// The lower bound on the sum of FCTs, integrated over time in seconds.
  double bound_sum_ = 0;
  /// The weighted sums of `record_balance`, and their weights. In both, [0] is for torus links and
  /// [1] for circuits.
  std::array<double, 2> balance_sums_{};
  std::array<double, 2> balance_weights_{};
};

}  // namespace rocelab::fabric
