#pragma once

#include <ranges>

#include "fabric/routing/router.hpp"

namespace rocelab::fabric {

/// A link, and the part of a flow that crosses it.
struct Use {
  Link link = 0;
  double share = 1;
};

/// The routes from some sources to one destination. It keeps its memory from one use to the next.
class Funnel {
 public:
  struct Step {
    Link link = 0;
    Node to = 0;
    /// Of what comes to the link's start.
    double share = 1;
  };
  /// A value for each node, of which only those on the routes are kept up.
  using Values = std::vector<double>;

  explicit Funnel(std::uint32_t nodes) : places_(nodes), amounts_(nodes) {}

  /// The sources must be of `flow`'s class. Throws std::logic_error if a route loops.
  void build(Paths& paths, Router& router, const FlowKey& flow, std::span<const Gpu> sources);

  /// Those on the routes, each after all that it sends to.
  std::span<const Node> nodes() const { return order_; }
  /// None for the destination, and for a source that has no path.
  std::span<const Step> steps(Node node) const {
    return {steps_.data() + places_[node].first, places_[node].count};
  }

  /// Lets a source send this much in the next `pour`.
  void feed(Gpu source, double amount) { amounts_[source] += amount; }
  /// Calls `visit(link, amount)` once for each link that carries any of what was fed.
  template <typename Visit>
  void pour(Visit visit) {
    for (const Node node : order_ | std::views::reverse) {
      const double amount = std::exchange(amounts_[node], 0);
      if (amount == 0) continue;
      for (const Step& step : steps(node)) {
        amounts_[step.to] += amount * step.share;
        visit(step.link, amount * step.share);
      }
    }
  }

  /// The route of one flow, each link after those that lead to it. Empty if there is no path.
  std::vector<Use> uses_from(Gpu source) {
    std::vector<Use> uses;
    uses.reserve(steps_.size());
    feed(source, 1);
    pour([&](Link link, double share) { uses.push_back({link, share}); });
    return uses;
  }

  /// Works back from the destination, whose value is `start`. A node's value is `start` folded over
  /// its steps by `fold(value, link, value at the link's end)`.
  template <typename Fold>
  void look_ahead(Values& values, double start, Fold fold) const {
    values.resize(places_.size());
    for (const Node node : order_) {
      double value = start;
      for (const Step& step : steps(node)) value = fold(value, step.link, values[step.to]);
      values[node] = value;
    }
  }
  /// Of each node's slowest way, in ns.
  void latencies(const Topology& topology, Values& values) const;

 private:
  struct Place {
    std::uint64_t stamp = 0;
    std::uint32_t first = 0;
    std::uint32_t count = 0;
  };
  void open(Paths& paths, Router& router, const FlowKey& flow, Node node);

  /// A node's stamp is this while the search is below it, and one more when it is done.
  std::uint64_t stamp_ = 0;
  std::vector<Place> places_;
  std::vector<Step> steps_;
  std::vector<Node> order_;
  std::vector<double> amounts_;
  std::vector<std::pair<Node, std::uint32_t>> open_;
  std::vector<Link> links_;
  std::vector<double> weights_;
};

}  // namespace rocelab::fabric
