#pragma once

#include <set>

#include "fabric/distribution.hpp"
#include "fabric/simulation/outages.hpp"

namespace rocelab::fabric {

struct OutageReport {
  Outage outage;
  /// From the outage to its detection, and from then until all have new routes. Empty if it went
  /// unnoticed.
  std::optional<Nanoseconds> detection;
  std::optional<Nanoseconds> reconvergence;
  /// Those that it stalled, or that crossed it while it was slow.
  std::uint64_t flows = 0;
  std::set<std::uint32_t> jobs;
};

struct JobReport {
  std::string name;
  /// Of its last byte, from time 0. Empty if a flow never ends.
  std::optional<Nanoseconds> finish = Nanoseconds();
  /// The longest that one of its flows waited for a route, of those that got one.
  Nanoseconds stall{};
};

/// A flow's part in one link's traffic.
struct Passer {
  std::uint32_t job = 0;
  double bytes = 0;
  Nanoseconds start{};
  Nanoseconds duration{};
};

/// What came of playing some traffic.
struct Played {
  std::uint64_t flows = 0;
  /// They lost their last path, or wait for one that did.
  std::uint64_t unfinished = 0;
  /// From the first start to the last byte.
  Nanoseconds makespan{};
  /// Of those that end: from each one's start to its last byte.
  Distribution times;
  /// In their order, if they were played one by one. Infinite for one that never ends.
  std::vector<Nanoseconds> each;
  /// The bytes of each link.
  std::vector<double> carried;
  std::vector<Link> buffer_cycle;
  std::uint64_t reroutes = 0;
  std::vector<JobReport> jobs;
  std::vector<OutageReport> outages;
  /// Of the link that was watched.
  std::vector<Passer> passers;

  /// The share of the makespan that it would need at its full rate.
  double use_of(const Topology& topology, Link link) const {
    return makespan.count() > 0
               ? carried[link] / bytes_per_ns(topology.terms_of(link).rate) / makespan.count()
               : 0;
  }
  /// The most used, and the first of equals.
  Link hottest(const Topology& topology) const {
    Link best = 0;
    for (Link link = 0; link < carried.size(); ++link) {
      if (use_of(topology, link) > use_of(topology, best) * (1 + 1e-9)) best = link;
    }
    return best;
  }
};

}  // namespace rocelab::fabric
