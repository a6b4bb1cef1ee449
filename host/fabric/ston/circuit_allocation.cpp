#include "fabric/ston/circuit_allocation.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

namespace rocelab::fabric {

CircuitAllocation::CircuitAllocation(const CostModel& model, std::span<const Quota> quotas)
    : model_(model),
      wiring_(model.pinned()),
      taken_(model.cluster().hardware()),
      loads_(model.loads()),
      nodes_(wiring_.supernodes()),
      contenders_(wiring_.ports()),
      effort_(loads_.size() + 16 * nodes_.size()) {
  for (const Quota& quota : quotas) nodes_[quota.supernode].gpus = quota.gpus;
  for (Supernode supernode = 0; supernode < nodes_.size(); ++supernode) {
    NodeState& node = nodes_[supernode];
    node.spare = model.spare()[supernode];
    reprice(supernode);
    if (node.spare == 0) continue;
    relays_.push_back(supernode);
    if (node.gpus == 0) continue;
    ++own_relay_count_;
    for (Ocs ocs = 0; ocs < contenders_.size(); ++ocs) contenders_[ocs] += node.spare >> ocs & 1;
  }
  std::ranges::stable_sort(relays_, {}, [&](Supernode supernode) {
    return std::pair{nodes_[supernode].gpus == 0, nodes_[supernode].price};
  });
}

double CircuitAllocation::opportunity_cost() const {
  double sum = shared_circuits_ * model_.borrowing_cost();
  for (Supernode supernode = 0; supernode < nodes_.size(); ++supernode) {
    if (const NodeState& node = nodes_[supernode]; node.gpus + node.ports > 0)
      sum += model_.opportunity_cost(supernode, node.gpus, node.ports);
  }
  return sum;
}

void CircuitAllocation::reprice(Supernode supernode) {
  NodeState& node = nodes_[supernode];
  node.price = node.spare == 0 ? INFINITY
                               : model_.opportunity_cost(supernode, node.gpus, node.ports + 1) -
                                     model_.opportunity_cost(supernode, node.gpus, node.ports);
}

void CircuitAllocation::take(const Hop& hop) {
  if (taken_.peer(hop.from, hop.ocs) == hop.to) return;
  effort_ += 64;
  taken_.join(hop.from, hop.to, hop.ocs);
  if (wiring_.peer(hop.from, hop.ocs) == hop.to) {
    ++shared_circuits_;
    return;
  }
  wiring_.join(hop.from, hop.to, hop.ocs);
  for (const Supernode end : {hop.from, hop.to}) {
    nodes_[end].spare &= ~(PortSet{1} << hop.ocs);
    ++nodes_[end].ports;
    contenders_[hop.ocs] -= nodes_[end].gpus > 0 ? 1 : 0;
    reprice(end);
  }
}

void CircuitAllocation::add_load(const Hop& hop, double load) {
  effort_ += 16;
  for (const Supernode end : {hop.from, hop.to}) loads_[wiring_.port(end, hop.ocs)] += load;
}

std::vector<Hop> CircuitAllocation::cheapest_path(Supernode from, Supernode to, double load,
                                                  double budget) {
  // The search time is quadratic in the number of relays. So try the job's own supernodes and a few
  // cheap others first, and all of them only if the job would otherwise be disconnected.
  constexpr std::size_t max_other_relays = 6;
  const auto shortlist =
      std::span(relays_).first(std::min(relays_.size(), own_relay_count_ + max_other_relays));
  std::vector<Hop> hops;
  if (search(from, to, load, budget, shortlist) ||
      (std::isinf(budget) && search(from, to, load, budget, relays_))) {
    for (Supernode at = to; at != from; at = hops.back().from) hops.push_back(nodes_[at].via);
  }
  return hops;
}

/// Picks the OCS in `common_ports` that the fewest of the job's supernodes could use, which leaves
/// the most choices for later circuits.
Ocs CircuitAllocation::choose_switch(PortSet common_ports) const {
  auto best = static_cast<Ocs>(std::countr_zero(common_ports));
  for (; common_ports != 0; common_ports &= common_ports - 1) {
    const auto ocs = static_cast<Ocs>(std::countr_zero(common_ports));
    if (contenders_[ocs] < contenders_[best]) best = ocs;
  }
  return best;
}

/// The cost of adding `load` to an existing circuit, apart from the square of `load` itself.
double CircuitAllocation::cost_of_sharing(Supernode supernode, Ocs ocs, double load) const {
  return 2 * load * loads_[wiring_.port(supernode, ocs)] +
         (taken_.peer(supernode, ocs) == Wiring::no_peer ? model_.borrowing_cost() : 0);
}

/// A lower bound on the cost of the last circuit of any path to `supernode`, for pruning the
/// search.
double CircuitAllocation::min_last_hop_cost(Supernode supernode, double load) const {
  double best_cost = nodes_[supernode].price;
  for (Ocs ocs = 0; ocs < wiring_.ports(); ++ocs) {
    if (wiring_.peer(supernode, ocs) != Wiring::no_peer)
      best_cost = std::min(best_cost, cost_of_sharing(supernode, ocs, load));
  }
  return best_cost;
}

/// The spare ports by which a path can leave `at`, which excludes the port that it arrived on.
PortSet CircuitAllocation::spare_onward(Supernode at, Supernode start) const {
  const NodeState& node = nodes_[at];
  return at == start ? node.spare : node.spare & ~(PortSet{1} << node.via.ocs);
}

/// Dijkstra's algorithm, pruned by `budget`. New circuits may lead only to `to` or to one of
/// `relays`. Returns whether it found a path, which is then recorded in the nodes' `via`.
bool CircuitAllocation::search(Supernode from, Supernode to, double load, double budget,
                               std::span<const Supernode> relays) {
  const double hop_penalty = relay_penalty * load * load;
  const double min_last_hop = hop_penalty + min_last_hop_cost(to, load);
  ++search_number_;
  heap_.clear();
  // A distance is the cost of a path from `from`. Reaching `next` is worthwhile if this is the
  // cheapest way to it so far, and the path could still end within the budget.
  const auto is_worth_reaching = [&](Supernode next, double distance) {
    ++effort_;
    return distance + (next == to ? 0 : min_last_hop) < budget &&
           (nodes_[next].search != search_number_ || distance < nodes_[next].distance);
  };
  const auto reach = [&](const Hop& hop, double distance) {
    NodeState& node = nodes_[hop.to];
    std::tie(node.search, node.distance, node.via) = std::tuple{search_number_, distance, hop};
    if (hop.to == to) {
      budget = distance;
      return;
    }
    heap_.emplace_back(-distance, hop.to);
    std::ranges::push_heap(heap_);
    effort_ += 8;
  };
  // The heap holds negated distances. Stop when even its nearest node cannot lead to `to` within
  // the budget, which `reach` lowers to the cost of the best path found.
  for (reach({.to = from}, 0); !heap_.empty() && min_last_hop - heap_.front().first < budget;) {
    const double distance = -heap_.front().first;
    const Supernode at = heap_.front().second;
    std::ranges::pop_heap(heap_);
    heap_.pop_back();
    const NodeState& node = nodes_[at];
    if (distance > node.distance) continue;
    const PortSet spare = spare_onward(at, from);
    const auto try_new_circuit = [&](Supernode next) {
      const double new_distance = distance + hop_penalty + node.price + nodes_[next].price;
      if (const PortSet common_ports = spare & nodes_[next].spare;
          is_worth_reaching(next, new_distance) && common_ports != 0)
        reach({at, choose_switch(common_ports), next}, new_distance);
    };
    try_new_circuit(to);
    for (Ocs ocs = 0; ocs < wiring_.ports(); ++ocs) {
      const Supernode next = wiring_.peer(at, ocs);
      if (next == Wiring::no_peer) continue;
      if (const double new_distance = distance + hop_penalty + cost_of_sharing(at, ocs, load);
          is_worth_reaching(next, new_distance))
        reach({at, ocs, next}, new_distance);
    }
    if (spare != 0 && distance + hop_penalty + node.price + min_last_hop < budget)
      std::ranges::for_each(relays, try_new_circuit);
  }
  return nodes_[to].search == search_number_;
}

}  // namespace rocelab::fabric
