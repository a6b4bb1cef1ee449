#pragma once

#include <memory>

#include "base/text.hpp"
#include "fabric/routing/paths.hpp"

namespace rocelab::fabric {

/// What tells one flow from another.
struct FlowKey {
  Gpu source = 0;
  Gpu destination = 0;
  std::uint32_t qp = 0;
};

/// What a switch's counters and a probe show of a link.
struct LinkSample {
  /// Of its nominal rate.
  double utilization = 0;
  double queue_bytes = 0;
  /// With the wait in that queue.
  Nanoseconds latency{};
};

/// A routing policy. It is only ever offered links that lead nearer, so it cannot make a loop.
class Router {
 public:
  virtual ~Router() = default;

  /// Says in what proportions the flow leaves `at` by two or more links. Each weight starts at 1.
  virtual void split(const FlowKey& flow, Node at, std::span<const Link> links,
                     std::span<double> weights) = 0;

  /// Sources of one class have the same routes to any destination, and are routed at once. Empty if
  /// each flow has its own.
  virtual std::optional<std::uint32_t> class_of(Gpu /*source*/) const { return 0; }

  virtual bool adapts() const { return false; }
  /// Takes a sample of every link. Returns whether flows should be routed anew.
  virtual bool observe(std::span<const LinkSample> /*links*/) { return false; }
};

enum class RoutingKind : std::uint8_t { shortest, ecmp, load_aware };

inline Words routing_names() { return {"shortest", "ecmp", "load-aware"}; }

/// Each keeps a reference to `paths`.
/// A torus goes along x and then y, a hypercube by its lowest differing bit, and any other splits
/// evenly at each hop.
std::unique_ptr<Router> shortest_router(Paths& paths);
/// One path for each flow, by a hash at each hop.
std::unique_ptr<Router> ecmp_router(Paths& paths, std::uint64_t seed);
std::unique_ptr<Router> load_aware_router(Paths& paths);

/// The round trip of a flow that meets no queue. Flows keep that much in flight, and what a full
/// link does not take stands in its queue.
inline constexpr Nanoseconds base_round_trip = 8us;

}  // namespace rocelab::fabric
