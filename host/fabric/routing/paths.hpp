#pragma once

#include "fabric/topology/graph.hpp"

namespace rocelab::fabric {

/// The shortest paths of a topology, given the link health that its nodes know of. Every next hop
/// is closer to the destination, so no choice among them can form a loop.
class Paths {
 public:
  /// `topology` must outlive this object. All cables start healthy.
  explicit Paths(const Topology& topology);

  const Topology& topology() const { return topology_; }
  const Graph& graph() const { return graph_; }
  const Health& health() const { return health_; }
  void set_health(Health health);
  /// Increases with every `set_health`, so that callers can invalidate their caches.
  std::uint64_t version() const { return version_; }
  /// Whether some cable is up, but below its nominal rate.
  bool is_degraded() const { return is_degraded_; }

  /// Appends the next-hop links from `at` towards `to`. GPUs of one server use its internal switch;
  /// other nodes use the first links of all shortest paths. Appends nothing if there is no path.
  void next_links(Node at, Node to, std::vector<Link>& links);

  /// Frees the cached distances, which take a byte for each pair of a node and a destination.
  void clear_cache() { distances_ = std::vector<std::vector<std::uint8_t>>(distances_.size()); }

 private:
  /// Each node's distance to `to` in links, modulo 255. The value 255 means that there is no path.
  const std::uint8_t* distances_to(Node to);

  const Topology& topology_;
  Health health_;
  Graph graph_;
  std::uint64_t version_ = 0;
  bool is_degraded_ = false;
  /// Distance tables, computed on demand for Graph::batch destinations at a time.
  std::vector<std::vector<std::uint8_t>> distances_;
};

}  // namespace rocelab::fabric
