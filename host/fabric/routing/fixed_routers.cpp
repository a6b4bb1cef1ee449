#include <algorithm>
#include <bit>
#include <numeric>

#include "base/random.hpp"
#include "fabric/routing/outlook.hpp"
#include "fabric/routing/router.hpp"

namespace rocelab::fabric {
namespace {

void choose_only(std::span<double> weights, std::size_t chosen) {
  std::ranges::fill(weights, 0);
  weights[chosen] = 1;
}

class Shortest final : public Router {
 public:
  explicit Shortest(Paths& paths) : topology_(paths.topology()), outlook_(paths) {}

  void split(const FlowKey& flow, Node at, std::span<const Link> links,
             std::span<double> weights) override {
    outlook_.weigh(flow.destination, links, weights);
    const std::optional<Node> next = by_rule(flow, at);
    if (!next) return;
    // The rule gives way where a failure has taken its link, or made it a worse one.
    const auto chosen = static_cast<std::size_t>(
        std::ranges::find(links, *next, [&](Link link) { return topology_.end_of(link); }) -
        links.begin());
    if (chosen < links.size() && weights[chosen] >= std::ranges::max(weights) * (1 - 1e-9))
      choose_only(weights, chosen);
  }

  std::optional<std::uint32_t> class_of(Gpu source) const override {
    const std::optional<Torus>& torus = topology_.blueprint().torus;
    return torus ? source % torus->width() % 2 : 0;
  }

 private:
  std::optional<Node> by_rule(const FlowKey& flow, Node at) const {
    const Blueprint& blueprint = topology_.blueprint();
    if (at >= topology_.gpus()) return {};
    if (blueprint.is_hypercube) return at ^ (1U << std::countr_zero(at ^ flow.destination));
    if (!blueprint.torus) return {};
    return blueprint.torus->end_of(blueprint.torus->next_link(flow.source, at, flow.destination));
  }

  const Topology& topology_;
  Outlook outlook_;
};

class Ecmp final : public Router {
 public:
  Ecmp(Paths& paths, std::uint64_t seed) : outlook_(paths), seed_(Random(seed).next()) {}

  /// Each node salts the hash, or all would choose alike and leave paths unused.
  void split(const FlowKey& flow, Node at, std::span<const Link> links,
             std::span<double> weights) override {
    outlook_.weigh(flow.destination, links, weights);
    const std::uint64_t key = std::uint64_t{flow.qp} << 32 | flow.source << 16 | flow.destination;
    const double draw = Random(Random(seed_ ^ key).next() + at).uniform();
    std::partial_sum(weights.begin(), weights.end(), weights.begin());
    const auto chosen = std::ranges::upper_bound(weights, draw * weights.back()) - weights.begin();
    choose_only(weights, std::min(static_cast<std::size_t>(chosen), links.size() - 1));
  }

  std::optional<std::uint32_t> class_of(Gpu /*source*/) const override { return {}; }

 private:
  Outlook outlook_;
  std::uint64_t seed_;
};

}  // namespace

std::unique_ptr<Router> shortest_router(Paths& paths) { return std::make_unique<Shortest>(paths); }

std::unique_ptr<Router> ecmp_router(Paths& paths, std::uint64_t seed) {
  return std::make_unique<Ecmp>(paths, seed);
}

}  // namespace rocelab::fabric
