#pragma once

#include <functional>

#include "fabric/routing/routing.hpp"

namespace rocelab::fabric {

/// A traffic matrix, as a function that appends the GPUs that send to `destination`.
using Senders = std::function<void(Gpu destination, std::vector<Gpu>& sources)>;

/// The matrix in which each of the first `count` GPUs sends to all the others among them.
Senders all_to_all(std::uint32_t count);

/// Routes the flows to each destination in turn, and calls `visit(dag, sources, destination)` for
/// each set of sources that share a RouteDag.
void for_each_route_dag(Routing& routing, const Senders& senders,
                        const std::function<void(RouteDag&, std::span<const Gpu>, Gpu)>& visit);

/// The number of flows that cross each link. A split flow counts by the fraction on that link.
std::vector<double> link_loads(Routing& routing, const Senders& senders);

/// The result of checking the routes between all ordered pairs of GPUs.
struct RouteAudit {
  std::uint64_t routed = 0;
  /// Pairs that have no route because no working path connects them.
  std::uint64_t cut_off = 0;
  /// Pairs that a working path connects, but whose route ends early or uses a dead cable. These are
  /// routing errors.
  std::uint64_t stranded = 0;
  std::uint32_t max_route_links = 0;
  /// A cyclic buffer dependency among the routes, or empty.
  std::vector<Link> buffer_cycle;
};

RouteAudit audit_routes(Routing& routing);

}  // namespace rocelab::fabric
