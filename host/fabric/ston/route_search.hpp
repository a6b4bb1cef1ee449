#pragma once

#include <algorithm>

#include "fabric/ston/cluster.hpp"

namespace rocelab::fabric {

/// Lists the routes to one supernode.
class RouteSearch {
 public:
  /// `wiring` must outlive it.
  RouteSearch(const Wiring& wiring, Supernode to)
      : wiring_(wiring), distances_(wiring.distances_from(to)) {}

  std::uint32_t distance_from(Supernode from) const { return distances_[from]; }

  /// The first `most` that have up to `circuits` and pass no supernode twice, in the order of their
  /// switches' numbers.
  std::vector<Route> routes_from(Supernode from, std::uint32_t circuits, std::size_t most) {
    found_.clear();
    passed_.assign(1, from);
    extend(circuits, most);
    return found_;
  }

 private:
  void extend(std::uint32_t circuits, std::size_t most) {
    for (Ocs ocs = 0; ocs < wiring_.ports() && found_.size() < most; ++ocs) {
      const Supernode next = wiring_.peer(passed_.back(), ocs);
      if (next == Wiring::loose || distances_[next] >= circuits ||
          std::ranges::count(passed_, next) > 0)
        continue;
      route_.push_back(static_cast<std::uint8_t>(ocs));
      passed_.push_back(next);
      if (distances_[next] == 0)
        found_.push_back(route_);
      else
        extend(circuits - 1, most);
      passed_.pop_back();
      route_.pop_back();
    }
  }

  const Wiring& wiring_;
  std::vector<std::uint32_t> distances_;
  std::vector<Supernode> passed_;
  Route route_;
  std::vector<Route> found_;
};

}  // namespace rocelab::fabric
