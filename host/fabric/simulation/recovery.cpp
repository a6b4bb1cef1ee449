#include "fabric/simulation/recovery.hpp"

#include <algorithm>
#include <cmath>

#include <boost/dynamic_bitset.hpp>

namespace rocelab::fabric {
namespace {

class Gossip {
 public:
  Gossip(const Outage::Part& part, const Health& actual, Paths& believed, Random random)
      : topology_(believed.topology()), actual_(actual), believed_(believed), random_(random) {
    const std::vector<std::uint32_t> cables = cables_of(topology_, part);
    known_.assign(topology_.nodes(), News(cables.size()));
    told_ = known_;
    for (std::size_t index = 0; index < cables.size(); ++index) {
      const Cable& cable = topology_.cables()[cables[index]];
      for (const Node witness : {cable.a, cable.b}) known_[witness].set(index);
    }
  }

  /// Returns whether any node learnt something.
  bool play_round(std::uint32_t fanout) {
    const std::vector<News> before = known_;
    for (Node node = 0; node < topology_.nodes(); ++node) {
      if (before[node].none() || topology_.is_server_switch(node)) continue;
      if (std::exchange(told_[node], before[node]) != before[node]) {
        for (const Link link : topology_.exits(node)) {
          if (actual_[link / 2] > 0 && !topology_.is_in_server(link))
            known_[topology_.end_of(link)] |= before[node];
        }
      }
      for (std::uint32_t message = 0; message < fanout; ++message) {
        const auto other = static_cast<Node>(random_.between(0, topology_.nodes() - 1));
        if (!before[node].is_subset_of(known_[other]) && arrives(node, other))
          known_[other] |= before[node];
      }
    }
    return known_ != before;
  }

 private:
  using News = boost::dynamic_bitset<>;

  bool arrives(Node at, Node to) {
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
  const Health& actual_;
  Paths& believed_;
  Random random_;
  /// For each node, a bit for each of the part's cables.
  std::vector<News> known_;
  std::vector<News> told_;
  std::vector<Link> links_;
};

}  // namespace

Nanoseconds next_heartbeat(const Outage::Part& part, Nanoseconds time, const RecoveryTerms& terms,
                           std::uint64_t seed) {
  const std::uint64_t key = 2 * std::uint64_t{part.number} + (part.is_node ? 1 : 0);
  const Nanoseconds phase(
      std::floor(Random(Random(seed).next() + key).uniform() * terms.heartbeat.count()));
  return phase + (std::floor((time - phase) / terms.heartbeat + 1e-9) + 1) * terms.heartbeat;
}

Nanoseconds detection_of(const Outage& outage, const RecoveryTerms& terms, std::uint64_t seed) {
  const Nanoseconds by_heartbeats = next_heartbeat(outage.part, outage.at, terms, seed) +
                                    (outage.share == 0 ? terms.misses - 1 : 0) * terms.heartbeat;
  return terms.carrier && outage.share == 0 ? std::min(by_heartbeats, outage.at + *terms.carrier)
                                            : by_heartbeats;
}

Nanoseconds reconvergence_of(const Outage::Part& part, const Health& actual, Paths& believed,
                             const RecoveryTerms& terms, Random random) {
  Gossip gossip(part, actual, believed, random);
  Nanoseconds time = terms.rebuild;
  while (gossip.play_round(terms.fanout)) time += terms.gossip_round;
  return time;
}

}  // namespace rocelab::fabric
