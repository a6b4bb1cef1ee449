#pragma once

#include <algorithm>

#include "fabric/ston/cluster.hpp"

namespace rocelab::fabric {

/// Enumerates the routes to one supernode, by a depth-first search that is pruned by distance.
class RouteSearch {
 public:
  /// `wiring` must outlive this object.
  RouteSearch(const Wiring& wiring, Supernode to)
      : wiring_(wiring), distances_(wiring.distances_from(to)) {}

  std::uint32_t distance_from(Supernode from) const { return distances_[from]; }

  /// The first `limit` loop-free routes with at most `max_circuits` circuits, in lexicographic
  /// order of their OCS numbers.
  std::vector<Route> routes_from(Supernode from, std::uint32_t max_circuits, std::size_t limit) {
    found_routes_.clear();
    path_supernodes_.assign(1, from);
    extend(max_circuits, limit);
    return found_routes_;
  }

 private:
  /// Extends `route_` in every way that reaches the destination within `max_circuits` more
  /// circuits.
  void extend(std::uint32_t max_circuits, std::size_t limit) {
    for (Ocs ocs = 0; ocs < wiring_.ports() && found_routes_.size() < limit; ++ocs) {
      const Supernode next = wiring_.peer(path_supernodes_.back(), ocs);
      if (next == Wiring::no_peer || distances_[next] >= max_circuits ||
          std::ranges::count(path_supernodes_, next) > 0)
        continue;
      route_.push_back(static_cast<std::uint8_t>(ocs));
      path_supernodes_.push_back(next);
      if (distances_[next] == 0)
        found_routes_.push_back(route_);
      else
        extend(max_circuits - 1, limit);
      path_supernodes_.pop_back();
      route_.pop_back();
    }
  }

  const Wiring& wiring_;
  /// For each supernode, the fewest circuits to the destination.
  std::vector<std::uint32_t> distances_;
  std::vector<Supernode> path_supernodes_;
  Route route_;
  std::vector<Route> found_routes_;
};

}  // namespace rocelab::fabric
