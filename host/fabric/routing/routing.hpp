#pragma once

#include "fabric/routing/funnel.hpp"

namespace rocelab::fabric {

struct RoutingTerms {
  RoutingKind kind = RoutingKind::shortest;
  std::uint64_t seed = 1;
};

/// A policy at work on a topology, which must outlive it.
class Routing {
 public:
  Routing(const Topology& topology, const RoutingTerms& terms)
      : paths_(topology),
        router_(terms.kind == RoutingKind::shortest ? shortest_router(paths_)
                : terms.kind == RoutingKind::ecmp   ? ecmp_router(paths_, terms.seed)
                                                    : load_aware_router(paths_)),
        funnel_(topology.nodes()) {}
  /// With a policy of the caller's own, which `make(paths)` returns.
  template <std::invocable<Paths&> Make>
  Routing(const Topology& topology, Make make)
      : paths_(topology), router_(make(paths_)), funnel_(topology.nodes()) {}
  Routing(const Routing&) = delete;
  Routing& operator=(const Routing&) = delete;
  ~Routing() = default;

  const Topology& topology() const { return paths_.topology(); }
  Paths& paths() { return paths_; }
  Router& router() { return *router_; }

  /// It lasts until the next call.
  Funnel& route(const FlowKey& flow) {
    funnel_.build(paths_, *router_, flow, std::array{flow.source});
    return funnel_;
  }

  /// Routes a flow from each source, and calls `visit(funnel, some of the sources)` as few times as
  /// the policy allows.
  template <typename Visit>
  void route_all(std::span<const Gpu> sources, Gpu destination, Visit visit) {
    for (std::vector<Gpu>& members : classes_) members.clear();
    for (const Gpu& source : sources) {
      if (const std::optional<std::uint32_t> kind = router_->class_of(source)) {
        if (classes_.size() <= *kind) classes_.resize(*kind + 1);
        classes_[*kind].push_back(source);
      } else {
        visit(route({source, destination}), std::span(&source, 1));
      }
    }
    for (const std::vector<Gpu>& members : classes_) {
      if (members.empty()) continue;
      funnel_.build(paths_, *router_, {members.front(), destination}, members);
      visit(funnel_, std::span(members));
    }
  }

 private:
  Paths paths_;
  std::unique_ptr<Router> router_;
  Funnel funnel_;
  std::vector<std::vector<Gpu>> classes_;
};

}  // namespace rocelab::fabric
