#pragma once

#include <utility>

#include "fabric/topology/topology.hpp"

namespace rocelab::fabric {

/// For each cable, the fraction of its nominal rate that it carries. Zero means that it is down.
using Health = std::vector<double>;

inline Health perfect_health(const Topology& topology) {
  return Health(topology.cables().size(), 1);
}

/// A topology's working cables, as adjacency lists for graph searches.
class Graph {
 public:
  /// The number of start nodes that one `search` handles: one for each bit of a word.
  static constexpr Node batch = 64;

  /// `topology` must outlive the graph.
  Graph(const Topology& topology, const Health& health);

  /// A node's outgoing links, excluding those inside a server. `neighbours` has their far ends, in
  /// the same order.
  std::span<const Link> out_links(Node node) const { return out_links_[node]; }
  std::span<const Node> neighbours(Node node) const { return neighbours_[node]; }
  /// A node's outgoing links inside its server.
  std::span<const Link> server_links(Node node) const { return server_links_[node]; }
  bool relays(Node node) const { return relays_[node] != 0; }
  /// Whether this server switch has a working cable to the GPU.
  bool serves(Node server_switch, Gpu gpu) const;
  bool share_a_server(Gpu one, Gpu other) const;

  /// Runs `count` breadth-first searches at once, from the nodes `first`, `first` + 1 and so on.
  /// Calls `visit(node, distance, origins)`, where bit i of `origins` is set if `node` is
  /// `distance` links from node `first` + i.
  template <typename Visit>
  void search(Node first, Node count, Visit visit) const {
    // For each node, masks of the searches that have reached it so far, and in the current step.
    std::vector<std::uint64_t> seen(relays_.size());
    std::vector<std::uint64_t> arrived(relays_.size());
    std::vector<std::pair<Node, std::uint64_t>> frontier;
    // The nodes whose `arrived` mask is not zero. They form the next frontier.
    std::vector<Node> reached;
    for (Node index = 0; index < count; ++index)
      seen[first + index] = frontier.emplace_back(first + index, std::uint64_t{1} << index).second;
    for (std::uint32_t distance = 0; !frontier.empty(); ++distance) {
      for (const auto& [node, origins] : frontier) {
        visit(node, distance, origins);
        if (distance > 0 && !relays(node)) continue;
        for (const Node next : neighbours(node)) {
          const std::uint64_t unseen = origins & ~seen[next];
          if (unseen == 0) continue;
          if (arrived[next] == 0) reached.push_back(next);
          arrived[next] |= unseen;
          seen[next] |= unseen;
        }
      }
      frontier.clear();
      for (const Node node : reached) frontier.emplace_back(node, std::exchange(arrived[node], 0));
      reached.clear();
    }
  }

  /// For each relaying node, the index of its connected component. Other nodes get `no_component`.
  std::vector<std::uint32_t> components() const;
  static constexpr std::uint32_t no_component = ~0U;

 private:
  const Topology* topology_;
  PackedLists out_links_;
  PackedLists neighbours_;
  PackedLists server_links_;
  std::vector<std::uint8_t> relays_;
};

struct PathLengths {
  /// Element n is the number of ordered GPU pairs whose shortest path has n links.
  std::vector<std::uint64_t> pairs;
  /// An example of two GPUs with no path between them, if there are any.
  std::optional<std::pair<Gpu, Gpu>> disconnected;
};

PathLengths path_lengths(const Topology& topology, const Health& health);

}  // namespace rocelab::fabric
