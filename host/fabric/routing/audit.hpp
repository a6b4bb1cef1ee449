#pragma once

#include <functional>

#include "fabric/routing/routing.hpp"

namespace rocelab::fabric {

/// Appends the GPUs that send to one.
using Senders = std::function<void(Gpu destination, std::vector<Gpu>& sources)>;

/// Every other GPU of the first `count`.
Senders all_of_first(std::uint32_t count);

/// Routes each destination's flows, and calls `visit(funnel, sources, destination)`.
void for_each_funnel(Routing& routing, const Senders& senders,
                     const std::function<void(Funnel&, std::span<const Gpu>, Gpu)>& visit);

/// How many of those flows cross each link, counting the parts of split ones.
std::vector<double> link_loads(Routing& routing, const Senders& senders);

/// Of the routes between all ordered pairs of GPUs.
struct RouteAudit {
  std::uint64_t routed = 0;
  /// With no route, and no path either.
  std::uint64_t cut_off = 0;
  /// With a path, by a search of its own, but with a route that ends short or takes a dead cable.
  std::uint64_t stranded = 0;
  std::uint32_t longest_links = 0;
  std::vector<Link> buffer_cycle;
};

RouteAudit audit_routes(Routing& routing);

}  // namespace rocelab::fabric
