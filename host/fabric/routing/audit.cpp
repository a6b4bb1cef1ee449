#include "fabric/routing/audit.hpp"

#include <algorithm>
#include <cmath>

#include "base/interrupt.hpp"
#include "fabric/routing/buffer_waits.hpp"

namespace rocelab::fabric {
namespace {

/// By islands and not by distances, so that it does not share the routes' mistakes.
bool are_connected(const Graph& graph, const std::vector<std::uint32_t>& islands, Gpu one,
                   Gpu other) {
  if (graph.share_a_server(one, other)) return true;
  if (graph.relays(one)) return islands[one] == islands[other];
  return std::ranges::any_of(graph.neighbours(one), [&](Node near) {
    return near == other ||
           (graph.relays(near) && std::ranges::any_of(graph.neighbours(other), [&](Node far) {
              return islands[near] == islands[far];
            }));
  });
}

}  // namespace

Senders all_of_first(std::uint32_t count) {
  return [count](Gpu destination, std::vector<Gpu>& sources) {
    for (Gpu source = 0; source < count && destination < count; ++source) {
      if (source != destination) sources.push_back(source);
    }
  };
}

void for_each_funnel(Routing& routing, const Senders& senders,
                     const std::function<void(Funnel&, std::span<const Gpu>, Gpu)>& visit) {
  std::vector<Gpu> sources;
  for (Gpu destination = 0; destination < routing.topology().gpus(); ++destination) {
    throw_if_interrupted();
    if (destination % 1024 == 0 && destination > 0) routing.paths().forget();
    sources.clear();
    senders(destination, sources);
    routing.route_all(sources, destination, [&](Funnel& funnel, std::span<const Gpu> some) {
      visit(funnel, some, destination);
    });
  }
}

std::vector<double> link_loads(Routing& routing, const Senders& senders) {
  std::vector<double> loads(routing.topology().links());
  for_each_funnel(routing, senders, [&](Funnel& funnel, std::span<const Gpu> sources, Gpu) {
    for (const Gpu source : sources) funnel.feed(source, 1);
    funnel.pour([&](Link link, double flows) { loads[link] += flows; });
  });
  return loads;
}

RouteAudit audit_routes(Routing& routing) {
  const Topology& topology = routing.topology();
  const Paths& paths = routing.paths();
  const std::vector<std::uint32_t> islands = paths.graph().islands();
  BufferWaits waits(topology);
  RouteAudit audit;
  Funnel::Values lengths;
  const auto check = [&](Funnel& funnel, std::span<const Gpu> sources, Gpu destination) {
    waits.add(funnel);
    funnel.look_ahead(lengths, 0, [&](double longest, Link link, double ahead) {
      const bool ends_short = ahead == 0 && topology.end_of(link) != destination;
      return std::max(longest, ends_short || paths.health()[link / 2] == 0 ? HUGE_VAL : ahead + 1);
    });
    for (const Gpu source : sources) {
      if (lengths[source] > 0 && std::isfinite(lengths[source])) {
        ++audit.routed;
        audit.longest_links =
            std::max(audit.longest_links, static_cast<std::uint32_t>(lengths[source]));
      } else {
        ++(are_connected(paths.graph(), islands, source, destination) ? audit.stranded
                                                                      : audit.cut_off);
      }
    }
  };
  for_each_funnel(routing, all_of_first(topology.gpus()), check);
  audit.buffer_cycle = waits.cycle();
  return audit;
}

}  // namespace rocelab::fabric
