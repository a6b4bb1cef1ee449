#pragma once

#include <ranges>

#include "fabric/routing/router.hpp"

namespace rocelab::fabric {

/// A link of a route, and the fraction of the flow that crosses it.
struct LinkShare {
  Link link = 0;
  double share = 1;
};

/// The routes from a set of sources to one destination, as a directed acyclic graph. Routes merge
/// on their way, so one pass over the graph handles the flows of all the sources. An instance is
/// rebuilt for each destination, and reuses its buffers.
class RouteDag {
 public:
  struct Edge {
    Link link = 0;
    Node to = 0;
    /// The fraction of the traffic at the link's start node that takes this link.
    double share = 1;
  };
  /// A value for each node of the topology. Only those of nodes in the graph are valid.
  using Values = std::vector<double>;

  explicit RouteDag(std::uint32_t nodes) : states_(nodes), amounts_(nodes) {}

  /// Builds the graph by a depth-first search from each source. All sources must have the same
  /// Router::route_class_of as `flow.source`. Throws std::logic_error if a route loops.
  void build(Paths& paths, Router& router, const FlowKey& flow, std::span<const Gpu> sources);

  /// The nodes of the graph, each listed after all of the nodes that it sends to.
  std::span<const Node> nodes() const { return post_order_; }
  /// A node's outgoing edges. Empty for the destination, and for a source with no path.
  std::span<const Edge> edges(Node node) const {
    return {edges_.data() + states_[node].first, states_[node].count};
  }

  /// Adds traffic at a source, for the next `propagate`.
  void inject(Gpu source, double amount) { amounts_[source] += amount; }
  /// Moves the injected traffic to the destination, and calls `visit(link, amount)` once for each
  /// link that carries any.
  template <typename Visit>
  void propagate(Visit visit) {
    for (const Node node : post_order_ | std::views::reverse) {
      const double amount = std::exchange(amounts_[node], 0);
      if (amount == 0) continue;
      for (const Edge& edge : edges(node)) {
        amounts_[edge.to] += amount * edge.share;
        visit(edge.link, amount * edge.share);
      }
    }
  }

  /// The route of one source's flow, with upstream links first. Empty if there is no path.
  std::vector<LinkShare> link_shares(Gpu source) {
    std::vector<LinkShare> shares;
    shares.reserve(edges_.size());
    inject(source, 1);
    propagate([&](Link link, double share) { shares.push_back({link, share}); });
    return shares;
  }

  /// Computes a value for each node, from the destination back to the sources. A node's value
  /// begins as `start`, and each of its edges updates it to `fold(value, link, value of the next
  /// node)`.
  template <typename Fold>
  void fold_upstream(Values& values, double start, Fold fold) const {
    values.resize(states_.size());
    for (const Node node : post_order_) {
      double value = start;
      for (const Edge& edge : edges(node)) value = fold(value, edge.link, values[edge.to]);
      values[node] = value;
    }
  }
  /// Sets each node's value to the latency of its slowest path to the destination, in ns.
  void latencies(const Topology& topology, Values& values) const;

 private:
  struct NodeState {
    std::uint64_t stamp = 0;
    /// The node's outgoing edges are `count` entries of `edges_`, from index `first`.
    std::uint32_t first = 0;
    std::uint32_t count = 0;
  };
  /// Creates the node's outgoing edges, and pushes the node on the search stack.
  void expand(Paths& paths, Router& router, const FlowKey& flow, Node node);

  /// Marks the current `build`, so that `states_` never needs clearing. A node's stamp is lower
  /// than this if unvisited, equal while on the search stack, and one higher when finished.
  std::uint64_t stamp_ = 0;
  std::vector<NodeState> states_;
  std::vector<Edge> edges_;
  std::vector<Node> post_order_;
  /// For each node, the traffic that `propagate` has yet to pass on.
  std::vector<double> amounts_;
  /// The search stack: each node, with the index in `edges_` of the next edge to follow.
  std::vector<std::pair<Node, std::uint32_t>> stack_;
  /// Scratch space for `expand`: one node's next-hop links and their weights.
  std::vector<Link> links_;
  std::vector<double> weights_;
};

}  // namespace rocelab::fabric
