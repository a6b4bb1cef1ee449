#pragma once

#include "fabric/routing/route_dag.hpp"

namespace rocelab::fabric {

/// The buffer dependency graph of a set of routes. Link A depends on link B if some traffic takes B
/// right after A, because PFC then pauses A when B is paused. A cycle of such dependencies can
/// deadlock.
class BufferDependencies {
 public:
  explicit BufferDependencies(const Topology& topology);

  void add(const RouteDag& dag);
  /// A cycle in which each link depends on the next, and the last on the first. Empty if there is
  /// none.
  std::vector<Link> cycle() const;

 private:
  /// The number of 64-bit words in a row that has a bit for each link out of `node`.
  std::size_t words_at(Node node) const { return (topology_.out_links(node).size() + 63) / 64; }
  bool depends_on(Link link, Link next) const;
  std::vector<Link> dependencies_of(Link link) const;

  const Topology& topology_;
  /// The offset in `bits_` of each link's row. The row has a bit for each link out of the link's
  /// far end, set if the link depends on that one.
  std::vector<std::size_t> link_rows_;
  /// The offset in `bits_` of each node's row. The row has a bit for each of the node's outgoing
  /// links, set if the latest RouteDag uses that link.
  std::vector<std::size_t> node_rows_;
  std::vector<std::uint64_t> bits_;
};

}  // namespace rocelab::fabric
