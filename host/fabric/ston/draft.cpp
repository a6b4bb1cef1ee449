#include "fabric/ston/draft.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

namespace rocelab::fabric {

Draft::Draft(const Prospects& prospects, std::span<const Share> shares)
    : prospects_(prospects),
      wiring_(prospects.pinned()),
      taken_(prospects.cluster().hardware()),
      loads_(prospects.loads()),
      nodes_(wiring_.supernodes()),
      takers_(wiring_.ports()),
      effort_(loads_.size() + 16 * nodes_.size()) {
  for (const Share& share : shares) nodes_[share.supernode].gpus = share.gpus;
  for (Supernode supernode = 0; supernode < nodes_.size(); ++supernode) {
    Node& node = nodes_[supernode];
    node.spare = prospects.spare()[supernode];
    reprice(supernode);
    if (node.spare == 0) continue;
    relays_.push_back(supernode);
    if (node.gpus == 0) continue;
    ++own_relays_;
    for (Ocs ocs = 0; ocs < takers_.size(); ++ocs) takers_[ocs] += node.spare >> ocs & 1;
  }
  std::ranges::stable_sort(relays_, {}, [&](Supernode one) {
    return std::pair{nodes_[one].gpus == 0, nodes_[one].price};
  });
}

double Draft::loss() const {
  double sum = rented_ * prospects_.rent();
  for (Supernode supernode = 0; supernode < nodes_.size(); ++supernode) {
    if (const Node& node = nodes_[supernode]; node.gpus + node.ports > 0)
      sum += prospects_.loss(supernode, node.gpus, node.ports);
  }
  return sum;
}

void Draft::reprice(Supernode supernode) {
  Node& node = nodes_[supernode];
  node.price = node.spare == 0 ? INFINITY
                               : prospects_.loss(supernode, node.gpus, node.ports + 1) -
                                     prospects_.loss(supernode, node.gpus, node.ports);
}

void Draft::take(const Hop& hop) {
  if (taken_.peer(hop.from, hop.ocs) == hop.to) return;
  effort_ += 64;
  taken_.join(hop.from, hop.to, hop.ocs);
  if (wiring_.peer(hop.from, hop.ocs) == hop.to) {
    ++rented_;
    return;
  }
  wiring_.join(hop.from, hop.to, hop.ocs);
  for (const Supernode end : {hop.from, hop.to}) {
    nodes_[end].spare &= ~(PortSet{1} << hop.ocs);
    ++nodes_[end].ports;
    takers_[hop.ocs] -= nodes_[end].gpus > 0 ? 1 : 0;
    reprice(end);
  }
}

void Draft::add_load(const Hop& hop, double load) {
  effort_ += 16;
  for (const Supernode end : {hop.from, hop.to}) loads_[wiring_.port(end, hop.ocs)] += load;
}

std::vector<Hop> Draft::cheapest_way(Supernode from, Supernode to, double load, double budget) {
  // A search takes the square of the relays, so all are tried only where nothing else will do.
  constexpr std::size_t strangers = 6;
  const auto few = std::span(relays_).first(std::min(relays_.size(), own_relays_ + strangers));
  std::vector<Hop> hops;
  if (search(from, to, load, budget, few) ||
      (std::isinf(budget) && search(from, to, load, budget, relays_))) {
    for (Supernode at = to; at != from; at = hops.back().from) hops.push_back(nodes_[at].by);
  }
  return hops;
}

/// Of the switches on which both have a spare port, the one that the fewest shares could use.
Ocs Draft::choose_switch(PortSet common) const {
  auto best = static_cast<Ocs>(std::countr_zero(common));
  for (; common != 0; common &= common - 1) {
    const auto ocs = static_cast<Ocs>(std::countr_zero(common));
    if (takers_[ocs] < takers_[best]) best = ocs;
  }
  return best;
}

double Draft::cost_of_joining(Supernode supernode, Ocs ocs, double load) const {
  return 2 * load * loads_[wiring_.port(supernode, ocs)] +
         (taken_.peer(supernode, ocs) == Wiring::loose ? prospects_.rent() : 0);
}

/// The least that the last circuit of a way to it can cost.
double Draft::entry_to(Supernode supernode, double load) const {
  double least = nodes_[supernode].price;
  for (Ocs ocs = 0; ocs < wiring_.ports(); ++ocs) {
    if (wiring_.peer(supernode, ocs) != Wiring::loose)
      least = std::min(least, cost_of_joining(supernode, ocs, load));
  }
  return least;
}

/// Without the port by which the way came in.
PortSet Draft::spare_onward(Supernode at, Supernode start) const {
  const Node& node = nodes_[at];
  return at == start ? node.spare : node.spare & ~(PortSet{1} << node.by.ocs);
}

/// Dijkstra's. It leaves the way in the nodes.
bool Draft::search(Supernode from, Supernode to, double load, double budget,
                   std::span<const Supernode> relays) {
  const double toll = relay_toll * load * load;
  const double entry = toll + entry_to(to, load);
  ++searches_;
  open_.clear();
  const auto is_nearer = [&](Supernode next, double distance) {
    ++effort_;
    return distance + (next == to ? 0 : entry) < budget &&
           (nodes_[next].search != searches_ || distance < nodes_[next].distance);
  };
  const auto reach = [&](const Hop& hop, double distance) {
    Node& node = nodes_[hop.to];
    std::tie(node.search, node.distance, node.by) = std::tuple{searches_, distance, hop};
    if (hop.to == to) {
      budget = distance;
      return;
    }
    open_.emplace_back(-distance, hop.to);
    std::ranges::push_heap(open_);
    effort_ += 8;
  };
  for (reach({.to = from}, 0); !open_.empty() && entry - open_.front().first < budget;) {
    const double distance = -open_.front().first;
    const Supernode at = open_.front().second;
    std::ranges::pop_heap(open_);
    open_.pop_back();
    const Node& node = nodes_[at];
    if (distance > node.distance) continue;
    const PortSet spare = spare_onward(at, from);
    const auto try_new = [&](Supernode next) {
      const double farther = distance + toll + node.price + nodes_[next].price;
      if (const PortSet common = spare & nodes_[next].spare;
          is_nearer(next, farther) && common != 0)
        reach({at, choose_switch(common), next}, farther);
    };
    try_new(to);
    for (Ocs ocs = 0; ocs < wiring_.ports(); ++ocs) {
      const Supernode next = wiring_.peer(at, ocs);
      if (next == Wiring::loose) continue;
      if (const double farther = distance + toll + cost_of_joining(at, ocs, load);
          is_nearer(next, farther))
        reach({at, ocs, next}, farther);
    }
    if (spare != 0 && distance + toll + node.price + entry < budget)
      std::ranges::for_each(relays, try_new);
  }
  return nodes_[to].search == searches_;
}

}  // namespace rocelab::fabric
