#pragma once

#include <set>

#include "fabric/distribution.hpp"
#include "fabric/simulation/outages.hpp"

namespace rocelab::fabric {

struct OutageReport {
  Outage outage;
  /// The time from the outage to its detection. Empty if it was never detected.
  std::optional<Nanoseconds> detection;
  /// The time from detection until every node has new routes.
  std::optional<Nanoseconds> reconvergence;
  /// The flows that the outage stalled or slowed, and their jobs.
  std::set<std::uint32_t> flows;
  std::set<std::uint32_t> jobs;
};

struct JobReport {
  std::string name;
  /// The time at which the job's last byte arrived. Empty if one of its flows never completed.
  std::optional<Nanoseconds> finish = Nanoseconds();
  /// The longest time that one of its flows was stalled. Flows that never resumed do not count.
  Nanoseconds stall{};
};

/// A flow that crossed the watched link. `bytes` counts only what it sent over that link.
struct LinkFlow {
  std::uint32_t job = 0;
  double bytes = 0;
  Nanoseconds start{};
  Nanoseconds duration{};
};

/// The result of simulating traffic on a topology.
struct SimulationResult {
  std::uint64_t flows = 0;
  /// Flows that never completed, because they had no path left or waited for a flow that had none.
  std::uint64_t unfinished = 0;
  /// The time from the start of the first flow to the arrival of the last byte.
  Nanoseconds makespan{};
  /// The flow completion times (FCT) of the flows that completed.
  Distribution fct;
  /// Each flow's FCT, or infinity if it never completed. Empty after `simulate_equal_flows`.
  std::vector<Nanoseconds> fct_by_flow;
  /// The bytes that each link carried.
  std::vector<double> link_bytes;
  /// A cyclic buffer dependency among all the routes that were used, or empty.
  std::vector<Link> buffer_cycle;
  std::uint64_t reroutes = 0;
  std::vector<JobReport> jobs;
  std::vector<OutageReport> outages;
  /// The flows on the link FlowOptions::watched_link.
  std::vector<LinkFlow> watched_flows;

  /// The link's mean utilization over the makespan, from 0 to 1.
  double utilization_of(const Topology& topology, Link link) const {
    return makespan.count() > 0 ? link_bytes[link] / topology.capacity_of(link) / makespan.count()
                                : 0;
  }
  /// The link with the highest utilization. Ties go to the lowest index.
  Link hottest_link(const Topology& topology) const {
    Link best = 0;
    for (Link link = 0; link < link_bytes.size(); ++link) {
      if (utilization_of(topology, link) > utilization_of(topology, best) * (1 + 1e-9)) best = link;
    }
    return best;
  }
};

}  // namespace rocelab::fabric
