#include <algorithm>
#include <cmath>
#include <queue>

#include "fabric/ston/best.hpp"

namespace rocelab::fabric {
namespace {

/// A chain of circuits between two of the job's supernodes, and the load that it carries.
struct CircuitPath {
  std::vector<Hop> hops;
  double load = 0;

  /// 1 for a direct circuit, plus a penalty for each supernode that relays.
  double cost_factor() const { return 1 + relay_penalty * static_cast<double>(hops.size() - 1); }
};

/// The traffic between two of the job's supernodes, and the paths over which it is split.
struct PairDemand {
  Supernode one = 0;
  Supernode other = 0;
  double load = 0;
  std::vector<CircuitPath> paths;
};

/// Chooses the circuits for one candidate placement, greedily. First it connects all the
/// supernodes. Then it repeatedly gives another path to the pair whose paths are the most
/// congested, and rebalances that pair's load, until no new path saves more than it costs.
class CircuitMapper {
 public:
  CircuitMapper(const CostModel& model, std::span<const Quota> quotas)
      : model_(model), quotas_(quotas), allocation_(model, quotas) {}

  /// Considers every pair of supernodes. With `round_robin`, it starts from a round-robin wiring.
  std::optional<Mapping> map_pairs(bool round_robin) {
    for (std::size_t other = 1; other < quotas_.size(); ++other) {
      for (std::size_t one = 0; one < other; ++one)
        demands_.push_back({quotas_[one].supernode, quotas_[other].supernode,
                            1.0 * quotas_[one].gpus * quotas_[other].gpus / model_.gpus()});
    }
    const auto demand_of = [&](std::size_t one, std::size_t other) -> PairDemand& {
      // The pairs were listed as a triangle, with `one` < `other`.
      return demands_[other * (other - 1) / 2 + one];
    };
    if (round_robin) {
      wire_round_robin([&](std::size_t one, std::size_t other, const Hop& hop) {
        demand_of(one, other).paths.push_back({{hop}});
      });
      for (PairDemand& demand : demands_) rebalance(demand);
    }
    // Connect every supernode to the first now, before the ports run out.
    for (std::size_t other = 1; other < quotas_.size(); ++other) {
      if (PairDemand& demand = demand_of(0, other); demand.paths.empty() && !add_path(demand))
        return {};
    }
    return finish(0);
  }

  /// Maps a job that has too many pairs of supernodes to consider each one. A round-robin wiring is
  /// assumed to spread the load evenly, and only the supernodes that it leaves unconnected get
  /// paths of their own.
  std::optional<Mapping> map_in_bulk() {
    std::vector<Hop> circuits;
    wire_round_robin([&](std::size_t /*one*/, std::size_t /*other*/, const Hop& hop) {
      circuits.push_back(hop);
    });
    const Supernode hub = circuits.empty() ? quotas_.front().supernode : circuits.front().from;
    // The mean distance from one wired supernode, the hub, stands in for the mean path length.
    const std::vector<std::uint32_t> distances = allocation_.taken().distances_from(hub);
    std::vector<Quota> connected;
    std::vector<Quota> unconnected;
    double total_hops = 0;
    for (const Quota& quota : quotas_) {
      const bool is_connected = distances[quota.supernode] != Wiring::unreachable;
      (is_connected ? connected : unconnected).push_back(quota);
      total_hops += is_connected ? distances[quota.supernode] : 0;
    }
    const double mean_hops = total_hops / std::max(static_cast<double>(connected.size()) - 1, 1.0);
    // For each supernode, the estimated load on each of its ports. A flow loads `mean_hops`
    // circuits. The cost halves each egress, so that a pair of supernodes counts once.
    std::vector<double> port_loads(distances.size());
    double cost = 0;
    for (const Quota& quota : connected) {
      port_loads[quota.supernode] =
          mean_hops * egress(quota) / std::max(allocation_.ports_at(quota.supernode), 1U);
      cost +=
          egress(quota) / 2 * port_loads[quota.supernode] * (1 + relay_penalty * (mean_hops - 1));
    }
    for (const Hop& hop : circuits)
      allocation_.add_load(hop, std::max(port_loads[hop.from], port_loads[hop.to]));
    for (const Quota& quota : unconnected) {
      // The connected supernodes take turns as the partner.
      const Supernode partner = connected[demands_.size() % connected.size()].supernode;
      if (!add_path(demands_.emplace_back(PairDemand{quota.supernode, partner, egress(quota)})))
        return {};
    }
    return finish(cost);
  }

  std::uint64_t effort() const { return allocation_.effort(); }

 private:
  /// The load that a quota's GPUs send to the job's other supernodes.
  double egress(const Quota& quota) const {
    return quota.gpus * (1 - 1.0 * quota.gpus / model_.gpus());
  }

  /// Wires one round of a round-robin tournament on each OCS, among the supernodes for which
  /// another port is worth its price. With equal quotas this matches every port, which choosing
  /// pair by pair may fail to do. Calls `visit(one, other, hop)` for each circuit, with the indices
  /// of its two quotas.
  template <typename Visit>
  void wire_round_robin(Visit visit) {
    for (Ocs ocs = 0; ocs < allocation_.taken().ports(); ++ocs) {
      std::vector<Supernode> quota_indices;
      for (Supernode index = 0; index < quotas_.size(); ++index) {
        const Supernode supernode = quotas_[index].supernode;
        const double load = egress(quotas_[index]) / (allocation_.ports_at(supernode) + 1);
        if (allocation_.is_spare(supernode, ocs) &&
            2 * allocation_.price_at(supernode) < load * load)
          quota_indices.push_back(index);
      }
      for (const auto& [one, other] : tournament_round(quota_indices, ocs)) {
        const Hop hop{quotas_[one].supernode, ocs, quotas_[other].supernode};
        allocation_.take(hop);
        visit(std::min(one, other), std::max(one, other), hop);
      }
    }
  }

  /// Adds paths, to the demand of highest priority first, until no demand gains from another.
  /// `bulk_cost` is the cost of the traffic that `demands_` does not list.
  Mapping finish(double bulk_cost) {
    std::priority_queue<std::pair<double, std::size_t>> queue;
    for (std::size_t index = 0; index < demands_.size(); ++index)
      queue.emplace(priority_of(demands_[index]), index);
    while (!queue.empty()) {
      const std::size_t index = queue.top().second;
      queue.pop();
      if (add_path(demands_[index])) queue.emplace(priority_of(demands_[index]), index);
    }
    for (PairDemand& demand : demands_) rebalance(demand);
    return {allocation_.taken(), bulk_cost + cost()};
  }

  /// Half the derivative of the cost with respect to the path's load.
  double marginal_cost(const CircuitPath& path) const {
    double cost = path.cost_factor() * path.load;
    for (const Hop& hop : path.hops) cost += allocation_.load_on(hop) - path.load;
    return cost;
  }

  /// The mean marginal cost of the demand's paths. A demand with no path gets a high priority.
  double priority_of(const PairDemand& demand) const {
    constexpr double unconnected_priority = 2.5;
    double priority = demand.paths.empty() ? unconnected_priority * demand.load : 0;
    for (const CircuitPath& path : demand.paths)
      priority += marginal_cost(path) * path.load / demand.load;
    return priority;
  }

  /// Shifts load among the demand's paths towards equal marginal costs, by one Newton step.
  void rebalance(PairDemand& demand) {
    // First find the load at which each path's marginal cost would be zero. Those loads fall short
    // of the demand by `deficit`. Sharing it out in inverse proportion to the cost factors raises
    // all marginal costs equally. Negative loads then become zero, and the rest are scaled to add
    // up to the demand.
    std::vector<double> target_loads;
    double inverse_sum = 0;
    double deficit = demand.load;
    for (const CircuitPath& path : demand.paths) {
      deficit -= target_loads.emplace_back(path.load - marginal_cost(path) / path.cost_factor());
      inverse_sum += 1 / path.cost_factor();
    }
    double sum = 0;
    for (std::size_t index = 0; index < target_loads.size(); ++index)
      sum += target_loads[index] = std::max(
          0.0, target_loads[index] + deficit / inverse_sum / demand.paths[index].cost_factor());
    for (std::size_t index = 0; index < target_loads.size(); ++index) {
      CircuitPath& path = demand.paths[index];
      const double change = target_loads[index] * demand.load / sum - path.load;
      path.load += change;
      for (const Hop& hop : path.hops) allocation_.add_load(hop, change);
    }
  }

  /// Adds the cheapest new path, unless it would cost more than it saves. Returns whether it did.
  bool add_path(PairDemand& demand) {
    if (demand.paths.size() >= allocation_.taken().ports()) return false;
    const auto path_count = static_cast<double>(demand.paths.size());
    // The new path takes an equal share of the demand. `saving` is what the existing paths save by
    // giving that load up. On h circuits the new path costs load^2 * (1 + relay_penalty * (h - 1)).
    // The search charges relay_penalty * load^2 for each circuit, so the remainder comes off its
    // budget.
    const double load = demand.load / (path_count + 1);
    const double saving =
        path_count > 0 ? 2 * priority_of(demand) * load - load * load / path_count : INFINITY;
    std::vector<Hop> hops = allocation_.cheapest_path(demand.one, demand.other, load,
                                                      saving - (1 - relay_penalty) * load * load);
    if (hops.empty()) return false;
    for (const Hop& hop : hops) allocation_.take(hop);
    demand.paths.push_back({std::move(hops)});
    rebalance(demand);
    return true;
  }

  /// The total cost has four terms: what future jobs lose; the delay that each path causes to
  /// running jobs on its circuits; each path's own time, which its busiest circuit sets; and an
  /// estimate for the flows that stay inside a torus.
  double cost() const {
    double sum = allocation_.opportunity_cost();
    for (const PairDemand& demand : demands_) {
      for (const CircuitPath& path : demand.paths) {
        double busiest_load = 0;
        for (const Hop& hop : path.hops) {
          busiest_load = std::max(busiest_load, allocation_.load_on(hop));
          sum += path.load * model_.loads()[model_.pinned().port(hop.from, hop.ocs)];
        }
        sum += path.load * busiest_load * path.cost_factor();
      }
    }
    const double side = model_.cluster().hardware().torus().width();
    for (const Quota& quota : quotas_)
      // The load that stays in the torus, times a heuristic for how much it loads a torus link.
      sum += (quota.gpus - egress(quota)) * quota.gpus / (16 * side);
    return sum;
  }

  const CostModel& model_;
  std::span<const Quota> quotas_;
  CircuitAllocation allocation_;
  std::vector<PairDemand> demands_;
};

}  // namespace

std::optional<Mapping> map_by_demand(const CostModel& model, std::span<const Quota> quotas,
                                     std::uint64_t& effort) {
  constexpr std::size_t max_pairwise = 20;
  // A round-robin wiring suits quotas of similar size: the smallest is at least 60% of the largest.
  const bool are_similar = quotas.size() >= 4 && 5 * quotas.back().gpus >= 3 * quotas.front().gpus;
  // A round-robin wiring can use up the ports and still leave the job disconnected. If so, retry
  // without it.
  for (const bool round_robin : {true, false}) {
    const bool in_bulk = round_robin && quotas.size() > max_pairwise;
    if (round_robin && !in_bulk && !are_similar) continue;
    CircuitMapper mapper(model, quotas);
    std::optional<Mapping> mapping = in_bulk ? mapper.map_in_bulk() : mapper.map_pairs(round_robin);
    effort += mapper.effort();
    if (mapping) return mapping;
  }
  return {};
}

}  // namespace rocelab::fabric
