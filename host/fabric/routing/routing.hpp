#pragma once

#include "fabric/routing/route_dag.hpp"

namespace rocelab::fabric {

struct RoutingOptions {
  RoutingPolicy policy = RoutingPolicy::shortest;
  std::uint64_t seed = 1;
};

/// Computes routes on one topology with one Router. The topology must outlive this object.
class Routing {
 public:
  Routing(const Topology& topology, const RoutingOptions& options)
      : paths_(topology),
        router_(options.policy == RoutingPolicy::shortest ? shortest_router(paths_)
                : options.policy == RoutingPolicy::ecmp   ? ecmp_router(paths_, options.seed)
                                                          : load_aware_router(paths_)),
        dag_(topology.nodes()) {}
  /// Uses the custom Router that `make(paths)` returns.
  template <std::invocable<Paths&> Make>
  Routing(const Topology& topology, Make make)
      : paths_(topology), router_(make(paths_)), dag_(topology.nodes()) {}
  Routing(const Routing&) = delete;
  Routing& operator=(const Routing&) = delete;
  ~Routing() = default;

  const Topology& topology() const { return paths_.topology(); }
  Paths& paths() { return paths_; }
  Router& router() { return *router_; }

  /// Routes one flow. The result is valid until the next call of `route` or `route_all`.
  RouteDag& route(const FlowKey& flow) {
    dag_.build(paths_, *router_, flow, std::array{flow.source});
    return dag_;
  }

  /// Routes a flow from each source to `destination`. Calls `visit(dag, sources)` once for each
  /// route class (see Router::route_class_of), or once for each source if the router has none.
  template <typename Visit>
  void route_all(std::span<const Gpu> sources, Gpu destination, Visit visit) {
    for (std::vector<Gpu>& class_sources : sources_by_class_) class_sources.clear();
    for (const Gpu& source : sources) {
      if (const std::optional<std::uint32_t> route_class = router_->route_class_of(source)) {
        if (sources_by_class_.size() <= *route_class) sources_by_class_.resize(*route_class + 1);
        sources_by_class_[*route_class].push_back(source);
      } else {
        visit(route({source, destination}), std::span(&source, 1));
      }
    }
    for (const std::vector<Gpu>& class_sources : sources_by_class_) {
      if (class_sources.empty()) continue;
      dag_.build(paths_, *router_, {class_sources.front(), destination}, class_sources);
      visit(dag_, std::span(class_sources));
    }
  }

 private:
  Paths paths_;
  std::unique_ptr<Router> router_;
  RouteDag dag_;
  std::vector<std::vector<Gpu>> sources_by_class_;
};

}  // namespace rocelab::fabric
