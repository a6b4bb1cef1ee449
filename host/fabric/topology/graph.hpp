#pragma once

#include <utility>

#include "fabric/topology/topology.hpp"

namespace rocelab::fabric {

/// For each cable, the share of its rate that it carries. Zero is dead.
using Health = std::vector<double>;

inline Health perfect_health(const Topology& topology) {
  return Health(topology.cables().size(), 1);
}

/// A topology's working cables, laid out for searching.
class Graph {
 public:
  /// How many nodes one search starts from.
  static constexpr Node batch = 64;

  /// `topology` must outlive it.
  Graph(const Topology& topology, const Health& health);

  /// Through the fabric: a node's links out, and where each leads.
  std::span<const Link> exits(Node node) const { return exits_[node]; }
  std::span<const Node> neighbours(Node node) const { return neighbours_[node]; }
  /// Between a GPU and its server's switches.
  std::span<const Link> server_exits(Node node) const { return server_exits_[node]; }
  bool relays(Node node) const { return relays_[node] != 0; }
  /// Whether this server switch has a working cable to the GPU.
  bool serves(Node server_switch, Gpu gpu) const;
  bool share_a_server(Gpu one, Gpu other) const;

  /// Breadth first from each of `count` nodes at once. Calls `visit(node, distance, origins)`,
  /// where bit i of `origins` says that this is the node's distance from node `first` + i.
  template <typename Visit>
  void search(Node first, Node count, Visit visit) const {
    std::vector<std::uint64_t> seen(relays_.size());
    std::vector<std::uint64_t> fresh(relays_.size());
    std::vector<std::pair<Node, std::uint64_t>> front;
    std::vector<Node> reached;
    for (Node index = 0; index < count; ++index)
      seen[first + index] = front.emplace_back(first + index, std::uint64_t{1} << index).second;
    for (std::uint32_t distance = 0; !front.empty(); ++distance) {
      for (const auto& [node, origins] : front) {
        visit(node, distance, origins);
        if (distance > 0 && !relays(node)) continue;
        for (const Node next : neighbours(node)) {
          const std::uint64_t news = origins & ~seen[next];
          if (news == 0) continue;
          if (fresh[next] == 0) reached.push_back(next);
          fresh[next] |= news;
          seen[next] |= news;
        }
      }
      front.clear();
      for (const Node node : reached) front.emplace_back(node, std::exchange(fresh[node], 0));
      reached.clear();
    }
  }

  /// Numbers the groups of relays that reach each other. Other nodes get `alone`.
  std::vector<std::uint32_t> islands() const;
  static constexpr std::uint32_t alone = ~0U;

 private:
  const Topology* topology_;
  Lists exits_;
  Lists neighbours_;
  Lists server_exits_;
  std::vector<std::uint8_t> relays_;
};

struct PathLengths {
  /// How many ordered pairs of distinct GPUs are this many links apart.
  std::vector<std::uint64_t> pairs;
  /// One pair with no path, if there is any.
  std::optional<std::pair<Gpu, Gpu>> apart;
};

PathLengths path_lengths(const Topology& topology, const Health& health);

}  // namespace rocelab::fabric
