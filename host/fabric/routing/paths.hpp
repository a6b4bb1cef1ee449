#pragma once

#include "fabric/topology/graph.hpp"

namespace rocelab::fabric {

/// The shortest paths of a topology, as its nodes believe it to be. Every link that it offers
/// leads nearer to the destination, so no choice among them can make a loop.
class Paths {
 public:
  /// `topology` must outlive it. It starts in perfect health.
  explicit Paths(const Topology& topology);

  const Topology& topology() const { return topology_; }
  const Graph& graph() const { return graph_; }
  const Health& health() const { return health_; }
  void set_health(Health health);
  /// It changes with the health.
  std::uint64_t edition() const { return edition_; }
  /// Whether some cable works at less than its rate.
  bool is_degraded() const { return is_degraded_; }

  /// Appends the links by which `at` may send towards `to`: through their server's switch if they
  /// share one, and else the next links of all shortest paths. There are none if it has no path.
  void next_links(Node at, Node to, std::vector<Link>& links);

  /// Frees what it has worked out, which takes a byte for each node and destination.
  void forget() { batches_ = std::vector<std::vector<std::uint8_t>>(batches_.size()); }

 private:
  const std::uint8_t* distances_to(Node to);

  const Topology& topology_;
  Health health_;
  Graph graph_;
  std::uint64_t edition_ = 0;
  bool is_degraded_ = false;
  std::vector<std::vector<std::uint8_t>> batches_;
};

}  // namespace rocelab::fabric
