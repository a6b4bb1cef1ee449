#pragma once

#include <memory>

#include "common/text.hpp"
#include "fabric/routing/paths.hpp"

namespace rocelab::fabric {

/// The fields that identify a flow to a router.
struct FlowKey {
  Gpu source = 0;
  Gpu destination = 0;
  std::uint32_t qp = 0;
};

/// The telemetry of one link, as switch counters and a latency probe would report it.
struct LinkSample {
  /// A fraction of the link's nominal rate.
  double utilization = 0;
  double queue_bytes = 0;
  /// Includes the queueing delay.
  Nanoseconds latency{};
};

/// A routing policy. It chooses only among links that lead closer to the destination, so it cannot
/// form a loop.
class Router {
 public:
  virtual ~Router() = default;

  /// Sets the relative `weights` with which the flow is split over `links`, which are two or more
  /// next hops from node `at`. Each weight is 1 on entry.
  virtual void split(const FlowKey& flow, Node at, std::span<const Link> links,
                     std::span<double> weights) = 0;

  /// The source's route class, a small index. Sources of one class make the same choice at every
  /// hop to a destination, so they can be routed together. Returns nothing if each flow must be
  /// routed separately, as in ECMP.
  virtual std::optional<std::uint32_t> route_class_of(Gpu /*source*/) const { return 0; }

  /// Whether the policy reacts to telemetry, and so needs calls to `observe`.
  virtual bool adapts() const { return false; }
  /// Receives a sample of every link. Returns whether flows should be rerouted.
  virtual bool observe(std::span<const LinkSample> /*links*/) { return false; }
};

enum class RoutingPolicy : std::uint8_t { shortest, ecmp, load_aware };

inline Words routing_names() { return {"shortest", "ecmp", "load-aware"}; }

// These routers keep a reference to `paths`.

/// Dimension-order routing in a torus (x, then y) or a hypercube (lowest differing bit first). In
/// other topologies, flows are split evenly over the next hops.
std::unique_ptr<Router> shortest_router(Paths& paths);
/// Equal-cost multipath: each flow takes a single path, chosen by a hash at each hop.
std::unique_ptr<Router> ecmp_router(Paths& paths, std::uint64_t seed);
/// Splits flows over the shortest paths, and shifts them away from congested links.
std::unique_ptr<Router> load_aware_router(Paths& paths);

/// The round-trip time that is assumed for a flow that meets no queue. The queue model in
/// simulation/telemetry.hpp uses it.
inline constexpr Nanoseconds base_round_trip = 8us;

}  // namespace rocelab::fabric
