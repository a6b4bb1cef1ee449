#pragma once

#include "fabric/routing/funnel.hpp"

namespace rocelab::fabric {

/// Which links wait for which. Under PFC a link is paused when the one that its traffic takes next
/// is, so a cycle of such waits can deadlock.
class BufferWaits {
 public:
  explicit BufferWaits(const Topology& topology);

  void add(const Funnel& funnel);
  /// Links of which each waits for the next, and the last for the first. Empty if there is no
  /// cycle.
  std::vector<Link> cycle() const;

 private:
  std::size_t words_at(Node node) const { return (topology_.exits(node).size() + 63) / 64; }
  std::vector<Link> awaited_by(Link link) const;

  const Topology& topology_;
  /// A link's row has a bit for each exit of its end; a node's has those of the latest funnel.
  std::vector<std::size_t> link_rows_;
  std::vector<std::size_t> node_rows_;
  std::vector<std::uint64_t> bits_;
};

}  // namespace rocelab::fabric
