#include <algorithm>
#include <cmath>
#include <queue>

#include "fabric/ston/best.hpp"

namespace rocelab::fabric {
namespace {

/// A way between two shares, and the load that takes it.
struct Trunk {
  std::vector<Hop> hops;
  double load = 0;

  double stiffness() const { return 1 + relay_toll * static_cast<double>(hops.size() - 1); }
};

struct Pairing {
  Supernode one = 0;
  Supernode other = 0;
  double load = 0;
  std::vector<Trunk> trunks;
};

class Mapper {
 public:
  Mapper(const Prospects& prospects, std::span<const Share> shares)
      : prospects_(prospects), shares_(shares), draft_(prospects, shares) {}

  std::optional<Mapping> map_pairs(bool by_tournament) {
    for (std::size_t other = 1; other < shares_.size(); ++other) {
      for (std::size_t one = 0; one < other; ++one)
        pairings_.push_back({shares_[one].supernode, shares_[other].supernode,
                             1.0 * shares_[one].gpus * shares_[other].gpus / prospects_.gpus()});
    }
    const auto pairing_of = [&](std::size_t one, std::size_t other) -> Pairing& {
      return pairings_[other * (other - 1) / 2 + one];
    };
    if (by_tournament) {
      hold_tournament([&](std::size_t one, std::size_t other, const Hop& hop) {
        pairing_of(one, other).trunks.push_back({{hop}});
      });
      for (Pairing& pairing : pairings_) level(pairing);
    }
    // No share may be left out when the ports have gone.
    for (std::size_t other = 1; other < shares_.size(); ++other) {
      if (Pairing& pairing = pairing_of(0, other); pairing.trunks.empty() && !add_trunk(pairing))
        return {};
    }
    return finish(0);
  }

  /// For too many pairs to route each. A tournament carries their load as evenly as it can, and
  /// only the shares that it leaves out get trunks.
  std::optional<Mapping> map_in_bulk() {
    std::vector<Hop> circuits;
    hold_tournament([&](std::size_t /*one*/, std::size_t /*other*/, const Hop& hop) {
      circuits.push_back(hop);
    });
    const Supernode hub = circuits.empty() ? shares_.front().supernode : circuits.front().from;
    const std::vector<std::uint32_t> distances = draft_.taken().distances_from(hub);
    std::vector<Share> joined;
    std::vector<Share> left_out;
    double lengths = 0;
    for (const Share& share : shares_) {
      const bool is_joined = distances[share.supernode] != Wiring::unreachable;
      (is_joined ? joined : left_out).push_back(share);
      lengths += is_joined ? distances[share.supernode] : 0;
    }
    const double stretch = lengths / std::max(static_cast<double>(joined.size()) - 1, 1.0);
    std::vector<double> port_loads(distances.size());
    double cost = 0;
    for (const Share& share : joined) {
      port_loads[share.supernode] =
          stretch * outward(share) / std::max(draft_.ports_at(share.supernode), 1U);
      cost += outward(share) / 2 * port_loads[share.supernode] * (1 + relay_toll * (stretch - 1));
    }
    for (const Hop& hop : circuits)
      draft_.add_load(hop, std::max(port_loads[hop.from], port_loads[hop.to]));
    for (const Share& share : left_out) {
      const Supernode partner = joined[pairings_.size() % joined.size()].supernode;
      if (!add_trunk(pairings_.emplace_back(Pairing{share.supernode, partner, outward(share)})))
        return {};
    }
    return finish(cost);
  }

  std::uint64_t effort() const { return draft_.effort(); }

 private:
  double outward(const Share& share) const {
    return share.gpus * (1 - 1.0 * share.gpus / prospects_.gpus());
  }

  /// It leaves no port of equal shares unmatched, which taking pair after pair may. Calls
  /// `visit(one, other, hop)` for each circuit, with the places of its shares.
  template <typename Visit>
  void hold_tournament(Visit visit) {
    for (Ocs ocs = 0; ocs < draft_.taken().ports(); ++ocs) {
      std::vector<Supernode> places;
      for (Supernode place = 0; place < shares_.size(); ++place) {
        const Supernode supernode = shares_[place].supernode;
        const double load = outward(shares_[place]) / (draft_.ports_at(supernode) + 1);
        if (draft_.is_spare(supernode, ocs) && 2 * draft_.price_at(supernode) < load * load)
          places.push_back(place);
      }
      for (const auto& [one, other] : tournament_round(places, ocs)) {
        const Hop hop{shares_[one].supernode, ocs, shares_[other].supernode};
        draft_.take(hop);
        visit(std::min(one, other), std::max(one, other), hop);
      }
    }
  }

  /// Gives the neediest pairing one more trunk, for as long as any gains by that.
  Mapping finish(double other_costs) {
    std::priority_queue<std::pair<double, std::size_t>> needs;
    for (std::size_t index = 0; index < pairings_.size(); ++index)
      needs.emplace(need_of(pairings_[index]), index);
    while (!needs.empty()) {
      const std::size_t index = needs.top().second;
      needs.pop();
      if (add_trunk(pairings_[index])) needs.emplace(need_of(pairings_[index]), index);
    }
    for (Pairing& pairing : pairings_) level(pairing);
    return {draft_.taken(), other_costs + cost()};
  }

  /// Half of what one more unit of load would cost on it.
  double margin_of(const Trunk& trunk) const {
    double margin = trunk.stiffness() * trunk.load;
    for (const Hop& hop : trunk.hops) margin += draft_.load_on(hop) - trunk.load;
    return margin;
  }

  double need_of(const Pairing& pairing) const {
    constexpr double without_trunk = 2.5;
    double need = pairing.trunks.empty() ? without_trunk * pairing.load : 0;
    for (const Trunk& trunk : pairing.trunks) need += margin_of(trunk) * trunk.load / pairing.load;
    return need;
  }

  /// Moves the load among the trunks, towards equal margins.
  void level(Pairing& pairing) {
    std::vector<double> wanted;
    double give = 0;
    double missing = pairing.load;
    for (const Trunk& trunk : pairing.trunks) {
      missing -= wanted.emplace_back(trunk.load - margin_of(trunk) / trunk.stiffness());
      give += 1 / trunk.stiffness();
    }
    double sum = 0;
    for (std::size_t index = 0; index < wanted.size(); ++index)
      sum += wanted[index] =
          std::max(0.0, wanted[index] + missing / give / pairing.trunks[index].stiffness());
    for (std::size_t index = 0; index < wanted.size(); ++index) {
      Trunk& trunk = pairing.trunks[index];
      const double more = wanted[index] * pairing.load / sum - trunk.load;
      trunk.load += more;
      for (const Hop& hop : trunk.hops) draft_.add_load(hop, more);
    }
  }

  /// Returns false if none would gain anything.
  bool add_trunk(Pairing& pairing) {
    if (pairing.trunks.size() >= draft_.taken().ports()) return false;
    const auto count = static_cast<double>(pairing.trunks.size());
    const double load = pairing.load / (count + 1);
    const double relief = count > 0 ? 2 * need_of(pairing) * load - load * load / count : INFINITY;
    std::vector<Hop> hops = draft_.cheapest_way(pairing.one, pairing.other, load,
                                                relief - (1 - relay_toll) * load * load);
    if (hops.empty()) return false;
    for (const Hop& hop : hops) draft_.take(hop);
    pairing.trunks.push_back({std::move(hops)});
    level(pairing);
    return true;
  }

  /// A trunk's flows wait for its busiest circuit, and delay the others' on each. Flows inside a
  /// torus wait for what it carries.
  double cost() const {
    double sum = draft_.loss();
    for (const Pairing& pairing : pairings_) {
      for (const Trunk& trunk : pairing.trunks) {
        double busiest = 0;
        for (const Hop& hop : trunk.hops) {
          busiest = std::max(busiest, draft_.load_on(hop));
          sum += trunk.load * prospects_.loads()[prospects_.pinned().port(hop.from, hop.ocs)];
        }
        sum += trunk.load * busiest * trunk.stiffness();
      }
    }
    const double side = prospects_.cluster().hardware().torus().width();
    for (const Share& share : shares_)
      sum += (share.gpus - outward(share)) * share.gpus / (16 * side);
    return sum;
  }

  const Prospects& prospects_;
  std::span<const Share> shares_;
  Draft draft_;
  std::vector<Pairing> pairings_;
};

}  // namespace

std::optional<Mapping> map_by_demand(const Prospects& prospects, std::span<const Share> shares,
                                     std::uint64_t& effort) {
  constexpr std::size_t most_in_pairs = 20;
  const bool are_alike = shares.size() >= 4 && 5 * shares.back().gpus >= 3 * shares.front().gpus;
  // A tournament may use up the ports of parts that it has not joined.
  for (const bool by_tournament : {true, false}) {
    const bool in_bulk = by_tournament && shares.size() > most_in_pairs;
    if (by_tournament && !in_bulk && !are_alike) continue;
    Mapper mapper(prospects, shares);
    std::optional<Mapping> mapping =
        in_bulk ? mapper.map_in_bulk() : mapper.map_pairs(by_tournament);
    effort += mapper.effort();
    if (mapping) return mapping;
  }
  return {};
}

}  // namespace rocelab::fabric
