#include <algorithm>
#include <numeric>

#include "fabric/ston/best.hpp"

namespace rocelab::fabric {
namespace {

class Mapper {
 public:
  Mapper(const Cluster& cluster, std::span<const Share> shares, std::uint32_t shared)
      : cluster_(cluster),
        hardware_(cluster.hardware()),
        shares_(shares),
        shared_(shared),
        wiring_(cluster.wiring()),
        kept_(wiring_.port(hardware_.supernodes(), 0)),
        places_(hardware_.supernodes(), shares.size()),
        circuits_(shares.size() * shares.size()),
        degrees_(shares.size()) {
    for (std::size_t place = 0; place < shares.size(); ++place) {
      places_[shares[place].supernode] = place;
      gpus_ += shares[place].gpus;
    }
  }

  /// A tournament is exact for equal shares, and takes no search.
  std::optional<Mapping> map(bool by_tournament) {
    for (Ocs ocs = hardware_.ports() - shared_; ocs < hardware_.ports(); ++ocs) share_switch(ocs);
    for (Ocs ocs = 0; ocs + shared_ < hardware_.ports(); ++ocs) {
      std::vector<Supernode> members;
      for (std::size_t place = 0; place < shares_.size(); ++place) {
        if (degrees_[place] < shares_[place].claim && is_spare(shares_[place].supernode, ocs))
          members.push_back(shares_[place].supernode);
      }
      for (const auto& [one, other] :
           by_tournament ? tournament_round(members, ocs) : neediest_pairs(members))
        join(one, other, ocs);
      pair_loose_ports(ocs);
    }
    if (!bridge_gaps()) return {};
    const double cost = guess_cost();
    return Mapping{std::move(wiring_), cost};
  }

 private:
  bool is_spare(Supernode supernode, Ocs ocs) const {
    return !cluster_.is_used(supernode, ocs) && !kept_[wiring_.port(supernode, ocs)] &&
           hardware_.works(supernode, ocs);
  }

  /// As far as running jobs let it, the switch goes back to its first wiring.
  void share_switch(Ocs ocs) {
    std::vector<Supernode> all(hardware_.supernodes());
    std::iota(all.begin(), all.end(), 0);
    for (const auto& [one, other] : tournament_round(all, ocs)) {
      if (is_spare(one, ocs) && is_spare(other, ocs)) wiring_.join(one, other, ocs);
    }
    pair_loose_ports(ocs);
  }

  /// Each switch pairs them in another way, so that the idle circuits have short paths too.
  void pair_loose_ports(Ocs ocs) {
    std::vector<Supernode> loose;
    for (Supernode supernode = 0; supernode < hardware_.supernodes(); ++supernode) {
      if (wiring_.peer(supernode, ocs) == Wiring::loose && hardware_.works(supernode, ocs))
        loose.push_back(supernode);
    }
    for (const auto& [one, other] : tournament_round(loose, ocs)) wiring_.join(one, other, ocs);
  }

  double flows(std::size_t one, std::size_t other) const {
    return 1.0 * shares_[one].gpus * shares_[other].gpus;
  }
  std::uint8_t& circuits(std::size_t one, std::size_t other) {
    return circuits_[one * shares_.size() + other];
  }

  void join(Supernode one, Supernode other, Ocs ocs) {
    wiring_.join(one, other, ocs);
    kept_[wiring_.port(one, ocs)] = kept_[wiring_.port(other, ocs)] = true;
    if (std::max(places_[one], places_[other]) == shares_.size()) return;
    for (const auto& [from, to] :
         {std::pair{places_[one], places_[other]}, {places_[other], places_[one]}}) {
      ++circuits(from, to);
      ++degrees_[from];
    }
  }

  Pairs neediest_pairs(const std::vector<Supernode>& members) {
    std::vector<std::pair<double, Pairs::value_type>> needs;
    for (auto one = members.begin(); one != members.end(); ++one) {
      for (auto other = one + 1; other != members.end(); ++other) {
        const double had = circuits(places_[*one], places_[*other]);
        needs.push_back({-flows(places_[*one], places_[*other]) / (had + 0.4), {*one, *other}});
      }
    }
    std::ranges::sort(needs);
    Pairs pairs;
    std::vector<bool> matched(shares_.size());
    for (const auto& [need, pair] : needs) {
      if (matched[places_[pair.first]] || matched[places_[pair.second]]) continue;
      matched[places_[pair.first]] = matched[places_[pair.second]] = true;
      pairs.push_back(pair);
    }
    return pairs;
  }

  /// Joins the parts that are still apart by any two spare ports of one switch, whosever they are.
  bool bridge_gaps() {
    for (;;) {
      const std::vector<std::uint32_t> distances =
          wiring_.distances_from(shares_.front().supernode);
      const auto is_apart = [&](const Share& share) {
        return distances[share.supernode] == Wiring::unreachable;
      };
      const auto apart = std::ranges::find_if(shares_, is_apart);
      if (apart == shares_.end()) return true;
      if (!bridge(distances, wiring_.distances_from(apart->supernode))) return false;
    }
  }

  bool bridge(const std::vector<std::uint32_t>& near, const std::vector<std::uint32_t>& far) {
    // A supernode of neither part will do as a stepping stone.
    constexpr std::uint64_t elsewhere = Hardware::most_supernodes;
    std::optional<std::tuple<std::uint64_t, Ocs, Supernode, Supernode>> best;
    for (Ocs ocs = 0; ocs < hardware_.ports(); ++ocs) {
      std::optional<std::pair<std::uint64_t, Supernode>> inside;
      std::optional<std::pair<std::uint64_t, Supernode>> outside;
      for (Supernode supernode = 0; supernode < near.size(); ++supernode) {
        if (!is_spare(supernode, ocs)) continue;
        const bool is_near = near[supernode] != Wiring::unreachable;
        const std::pair<std::uint64_t, Supernode> end{
            is_near ? near[supernode] : std::min<std::uint64_t>(far[supernode], elsewhere),
            supernode};
        auto& side = is_near ? inside : outside;
        side = std::min(side.value_or(end), end);
      }
      if (!inside || !outside) continue;
      const std::tuple found{inside->first + outside->first, ocs, inside->second, outside->second};
      best = std::min(best.value_or(found), found);
    }
    if (!best) return false;
    const auto [length, ocs, one, other] = *best;
    join(one, other, ocs);
    pair_loose_ports(ocs);
    return true;
  }

  /// A pair's flows wait for the busier of their two ends, where a flow with no circuit of its own
  /// counts twice. Flows inside a torus wait for what it carries.
  double guess_cost() {
    const std::size_t count = shares_.size();
    const double side = hardware_.torus().width();
    std::vector<double> per_port(count);
    double sum = 0;
    for (std::size_t one = 0; one < count; ++one) {
      double load = 0;
      for (std::size_t other = 0; other < count; ++other)
        load += one == other ? 0 : flows(one, other) * (circuits(one, other) > 0 ? 1 : 2);
      per_port[one] = load / std::max(degrees_[one] + shared_ / 3.0, 0.5);
      sum += flows(one, one) * (flows(one, one) + load) / (8 * side);
    }
    for (std::size_t one = 0; one < count; ++one) {
      for (std::size_t other = 0; other < count; ++other)
        sum += one == other ? 0 : flows(one, other) * std::max(per_port[one], per_port[other]);
    }
    return sum / (gpus_ * gpus_);
  }

  const Cluster& cluster_;
  const Hardware& hardware_;
  std::span<const Share> shares_;
  std::uint32_t shared_;
  Wiring wiring_;
  /// For each port: it has been given to this job.
  std::vector<bool> kept_;
  /// Of each supernode among the shares, or past their end.
  std::vector<std::size_t> places_;
  std::vector<std::uint8_t> circuits_;
  std::vector<std::uint32_t> degrees_;
  double gpus_ = 0;
};

}  // namespace

std::optional<Mapping> map_by_demand(const Cluster& cluster, std::span<const Share> shares,
                                     std::uint32_t shared) {
  constexpr std::size_t most_to_search = 20;
  std::optional<Mapping> even = Mapper(cluster, shares, shared).map(true);
  if (shares.size() < 3 || shares.size() > most_to_search) return even;
  std::optional<Mapping> searched = Mapper(cluster, shares, shared).map(false);
  // The guess does not see how circuits are shared among the pairs, which the search does better.
  const bool equal = std::ranges::max(shares, {}, &Share::gpus).gpus <=
                     std::ranges::min(shares, {}, &Share::gpus).gpus + 1;
  return searched && (!even || searched->cost < even->cost * (equal ? 1 : 1.1)) ? searched : even;
}

}  // namespace rocelab::fabric
