#include "fabric/simulation/recovery.hpp"

#include <algorithm>
#include <cmath>

#include <boost/dynamic_bitset.hpp>

namespace rocelab::fabric {
namespace {

/// Simulates the spread of the news of one outage, round by round.
class Gossip {
 public:
  Gossip(const Outage::Part& part, const Health& actual, Paths& believed, Random random)
      : topology_(believed.topology()), actual_(actual), believed_(believed), random_(random) {
    const std::vector<std::uint32_t> cables = cables_of(topology_, part);
    known_.assign(topology_.nodes(), Knowledge(cables.size()));
    announced_ = known_;
    for (std::size_t index = 0; index < cables.size(); ++index) {
      const Cable& cable = topology_.cables()[cables[index]];
      for (const Node end : {cable.a, cable.b}) known_[end].set(index);
    }
  }

  /// Runs one round of gossip, and returns whether any node learnt something.
  bool run_round(std::uint32_t fanout) {
    const std::vector<Knowledge> before = known_;
    for (Node node = 0; node < topology_.nodes(); ++node) {
      if (before[node].none() || topology_.is_server_switch(node)) continue;
      if (std::exchange(announced_[node], before[node]) != before[node]) {
        for (const Link link : topology_.out_links(node)) {
          if (actual_[link / 2] > 0 && !topology_.is_in_server(link))
            known_[topology_.end_of(link)] |= before[node];
        }
      }
      for (std::uint32_t message = 0; message < fanout; ++message) {
        const auto other = static_cast<Node>(random_.between(0, topology_.nodes() - 1));
        if (!before[node].is_subset_of(known_[other]) && is_delivered(node, other))
          known_[other] |= before[node];
      }
    }
    return known_ != before;
  }

 private:
  /// A bit for each cable that the outage affects.
  using Knowledge = boost::dynamic_bitset<>;

  /// Whether a message that takes a random one of the old routes avoids every dead cable.
  bool is_delivered(Node at, Node to) {
    if (topology_.is_server_switch(to)) return false;
    while (at != to) {
      links_.clear();
      believed_.next_links(at, to, links_);
      if (links_.empty()) return false;
      const Link link = links_[random_.next() % links_.size()];
      if (actual_[link / 2] == 0) return false;
      at = topology_.end_of(link);
    }
    return true;
  }

  const Topology& topology_;
  /// The cables' true health.
  const Health& actual_;
  /// The routes from before the outage, which messages still follow.
  Paths& believed_;
  Random random_;
  /// For each node, the affected cables that it knows about.
  std::vector<Knowledge> known_;
  /// For each node, the affected cables that it has already announced to its neighbours.
  std::vector<Knowledge> announced_;
  std::vector<Link> links_;
};

}  // namespace

Nanoseconds next_heartbeat(const Outage::Part& part, Nanoseconds time,
                           const RecoveryOptions& options, std::uint64_t seed) {
  // The part's own random stream gives its phase. Heartbeats fall at phase + n * period.
  const std::uint64_t key = 2 * std::uint64_t{part.number} + (part.is_node ? 1 : 0);
  const Nanoseconds phase(
      std::floor(Random(Random(seed).next() + key).uniform() * options.heartbeat.count()));
  return phase + (std::floor((time - phase) / options.heartbeat + 1e-9) + 1) * options.heartbeat;
}

Nanoseconds detection_of(const Outage& outage, const RecoveryOptions& options, std::uint64_t seed) {
  const Nanoseconds first_heartbeat = next_heartbeat(outage.part, outage.at, options, seed);
  // A part that works again is noticed by its first heartbeat.
  if (outage.share != 0) return first_heartbeat;
  const Nanoseconds last_miss = first_heartbeat + (options.misses - 1) * options.heartbeat;
  return options.carrier ? std::min(last_miss, outage.at + *options.carrier) : last_miss;
}

Nanoseconds reconvergence_of(const Outage::Part& part, const Health& actual, Paths& believed,
                             const RecoveryOptions& options, Random random) {
  Gossip gossip(part, actual, believed, random);
  Nanoseconds time = options.rebuild;
  while (gossip.run_round(options.fanout)) time += options.gossip_round;
  return time;
}

}  // namespace rocelab::fabric
