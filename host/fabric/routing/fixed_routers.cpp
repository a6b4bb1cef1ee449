#include <algorithm>
#include <bit>
#include <numeric>

#include "common/random.hpp"
#include "fabric/routing/path_weights.hpp"
#include "fabric/routing/router.hpp"

namespace rocelab::fabric {
namespace {

void choose_only(std::span<double> weights, std::size_t chosen) {
  std::ranges::fill(weights, 0);
  weights[chosen] = 1;
}

class Shortest final : public Router {
 public:
  explicit Shortest(Paths& paths) : topology_(paths.topology()), path_weights_(paths) {}

  void split(const FlowKey& flow, Node at, std::span<const Link> links,
             std::span<double> weights) override {
    path_weights_.weigh(flow.destination, links, weights);
    const std::optional<Node> next = dimension_order_hop(flow, at);
    if (!next) return;
    // Dimension order is abandoned if its link has failed, or leads along a slower path than
    // another link does.
    const auto chosen = static_cast<std::size_t>(
        std::ranges::find(links, *next, [&](Link link) { return topology_.end_of(link); }) -
        links.begin());
    if (chosen < links.size() && weights[chosen] >= std::ranges::max(weights) * (1 - 1e-9))
      choose_only(weights, chosen);
  }

  std::optional<std::uint32_t> route_class_of(Gpu source) const override {
    // A torus route depends on the source only through the parity of its x, which breaks ties.
    const std::optional<Torus>& torus = topology_.blueprint().torus;
    return torus ? source % torus->width() % 2 : 0;
  }

 private:
  /// The next hop in a torus or a hypercube. Empty in any other topology.
  std::optional<Node> dimension_order_hop(const FlowKey& flow, Node at) const {
    const Blueprint& blueprint = topology_.blueprint();
    if (at >= topology_.gpus()) return {};
    // In a hypercube, flip the lowest bit in which `at` differs from the destination.
    if (blueprint.is_hypercube) return at ^ (1U << std::countr_zero(at ^ flow.destination));
    if (!blueprint.torus) return {};
    return blueprint.torus->end_of(blueprint.torus->next_link(flow.source, at, flow.destination));
  }

  const Topology& topology_;
  PathWeights path_weights_;
};

class Ecmp final : public Router {
 public:
  Ecmp(Paths& paths, std::uint64_t seed) : path_weights_(paths), seed_(Random(seed).next()) {}

  /// Picks one link by a hash of the flow. Each node salts the hash. Otherwise all hops would make
  /// the same choice (hash polarization), and some paths would stay unused.
  void split(const FlowKey& flow, Node at, std::span<const Link> links,
             std::span<double> weights) override {
    path_weights_.weigh(flow.destination, links, weights);
    const std::uint64_t key = std::uint64_t{flow.qp} << 32 | flow.source << 16 | flow.destination;
    const double draw = Random(Random(seed_ ^ key).next() + at).uniform();
    // Pick a link with a probability in proportion to its weight.
    std::partial_sum(weights.begin(), weights.end(), weights.begin());
    const auto chosen = std::ranges::upper_bound(weights, draw * weights.back()) - weights.begin();
    choose_only(weights, std::min(static_cast<std::size_t>(chosen), links.size() - 1));
  }

  std::optional<std::uint32_t> route_class_of(Gpu /*source*/) const override { return {}; }

 private:
  PathWeights path_weights_;
  std::uint64_t seed_;
};

}  // namespace

std::unique_ptr<Router> shortest_router(Paths& paths) { return std::make_unique<Shortest>(paths); }

std::unique_ptr<Router> ecmp_router(Paths& paths, std::uint64_t seed) {
  return std::make_unique<Ecmp>(paths, seed);
}

}  // namespace rocelab::fabric
