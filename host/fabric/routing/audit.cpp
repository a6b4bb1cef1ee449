#include "fabric/routing/audit.hpp"

#include <algorithm>
#include <cmath>

#include "common/interrupt.hpp"
#include "fabric/routing/buffer_dependencies.hpp"

namespace rocelab::fabric {
namespace {

/// Whether a working path connects two GPUs. It uses connected components rather than the distance
/// tables that routing uses, so that a bug in those cannot hide itself.
bool are_connected(const Graph& graph, const std::vector<std::uint32_t>& components, Gpu one,
                   Gpu other) {
  if (graph.share_a_server(one, other)) return true;
  if (graph.relays(one)) return components[one] == components[other];
  return std::ranges::any_of(graph.neighbours(one), [&](Node near) {
    return near == other ||
           (graph.relays(near) && std::ranges::any_of(graph.neighbours(other), [&](Node far) {
              return components[near] == components[far];
            }));
  });
}

}  // namespace

Senders all_to_all(std::uint32_t count) {
  return [count](Gpu destination, std::vector<Gpu>& sources) {
    for (Gpu source = 0; source < count && destination < count; ++source) {
      if (source != destination) sources.push_back(source);
    }
  };
}

void for_each_route_dag(Routing& routing, const Senders& senders,
                        const std::function<void(RouteDag&, std::span<const Gpu>, Gpu)>& visit) {
  std::vector<Gpu> sources;
  for (Gpu destination = 0; destination < routing.topology().gpus(); ++destination) {
    throw_if_interrupted();
    // Bound the memory of the distance tables, since no destination is visited twice.
    if (destination % 1024 == 0 && destination > 0) routing.paths().clear_cache();
    sources.clear();
    senders(destination, sources);
    routing.route_all(sources, destination, [&](RouteDag& dag, std::span<const Gpu> class_sources) {
      visit(dag, class_sources, destination);
    });
  }
}

std::vector<double> link_loads(Routing& routing, const Senders& senders) {
  std::vector<double> loads(routing.topology().links());
  for_each_route_dag(routing, senders, [&](RouteDag& dag, std::span<const Gpu> sources, Gpu) {
    for (const Gpu source : sources) dag.inject(source, 1);
    dag.propagate([&](Link link, double flows) { loads[link] += flows; });
  });
  return loads;
}

RouteAudit audit_routes(Routing& routing) {
  const Topology& topology = routing.topology();
  const Paths& paths = routing.paths();
  const std::vector<std::uint32_t> components = paths.graph().components();
  BufferDependencies dependencies(topology);
  RouteAudit audit;
  RouteDag::Values lengths;
  const auto audit_dag = [&](RouteDag& dag, std::span<const Gpu> sources, Gpu destination) {
    dependencies.add(dag);
    // Find each node's longest route to the destination, in links. A route that ends early, or uses
    // a dead cable, gets an infinite length.
    dag.fold_upstream(lengths, 0, [&](double longest, Link link, double onward) {
      const bool ends_short = onward == 0 && topology.end_of(link) != destination;
      return std::max(longest, ends_short || paths.health()[link / 2] == 0 ? HUGE_VAL : onward + 1);
    });
    for (const Gpu source : sources) {
      if (lengths[source] > 0 && std::isfinite(lengths[source])) {
        ++audit.routed;
        audit.max_route_links =
            std::max(audit.max_route_links, static_cast<std::uint32_t>(lengths[source]));
      } else {
        ++(are_connected(paths.graph(), components, source, destination) ? audit.stranded
                                                                         : audit.cut_off);
      }
    }
  };
  for_each_route_dag(routing, all_to_all(topology.gpus()), audit_dag);
  audit.buffer_cycle = dependencies.cycle();
  return audit;
}

}  // namespace rocelab::fabric
