#pragma once

#include "common/result/charts.hpp"
#include "fabric/ston/schedule.hpp"

namespace rocelab::fabric {

/// Charts a STON cluster's placement and circuits over time, from a few hundred evenly spaced
/// samples.
class ClusterHistory final : public Observer {
 public:
  void connected(TraceTime now, const Circuit& circuit) override;
  void started(TraceTime now, const Submission& job, const Cluster& cluster) override;
  void finished(TraceTime now, const Submission& job, const Cluster& cluster) override;

  void draw(Charts& charts) const;

 private:
  struct Sample {
    /// For each supernode, the job with the most GPUs there.
    Words main_jobs;
    /// For each switch, the share of its ports that routes use.
    std::vector<double> ports;
    std::uint64_t circuits_made = 0;
  };

  void sample(TraceTime now, const Cluster& cluster);

  /// The time between samples.
  TraceTime step_{1'000'000};
  std::vector<Sample> samples_;
  /// The state after the latest event, which is repeated for every interval until the next one.
  Sample latest_;
  std::uint64_t circuits_made_ = 0;
  /// The cluster at the moment when it had the fewest free GPUs.
  std::optional<Cluster> fullest_;
};

/// The cluster's tori and circuits in three dimensions, with the circuits that routes use in red.
/// Adds nothing for a cluster that is too large to be a Topology.
void add_cluster_chart(Charts& charts, const Cluster& cluster, const std::string& title);

}  // namespace rocelab::fabric
