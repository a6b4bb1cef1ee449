#include "fabric/routing/buffer_dependencies.hpp"

#include <algorithm>

namespace rocelab::fabric {

BufferDependencies::BufferDependencies(const Topology& topology)
    : topology_(topology), link_rows_(topology.links()), node_rows_(topology.nodes()) {
  std::size_t words = 0;
  for (Link link = 0; link < topology.links(); ++link)
    link_rows_[link] = std::exchange(words, words + words_at(topology.end_of(link)));
  for (Node node = 0; node < topology.nodes(); ++node)
    node_rows_[node] = std::exchange(words, words + words_at(node));
  bits_.resize(words);
}

void BufferDependencies::add(const RouteDag& dag) {
  // Set each node's row to the ports by which this graph leaves it, and add that row to the rows of
  // the graph's links into the node. Next hops are listed first, so their rows are up to date.
  for (const Node node : dag.nodes()) {
    std::uint64_t* const row = bits_.data() + node_rows_[node];
    for (std::size_t word = words_at(node); word-- > 0;) row[word] = 0;
    for (const RouteDag::Edge& edge : dag.edges(node)) {
      const std::uint32_t port = topology_.port_of(edge.link);
      row[port / 64] |= std::uint64_t{1} << port % 64;
      for (std::size_t word = words_at(edge.to); word-- > 0;)
        bits_[link_rows_[edge.link] + word] |= bits_[node_rows_[edge.to] + word];
    }
  }
}

bool BufferDependencies::depends_on(Link link, Link next) const {
  const std::uint32_t port = topology_.port_of(next);
  return (bits_[link_rows_[link] + port / 64] >> port % 64 & 1) != 0;
}

std::vector<Link> BufferDependencies::dependencies_of(Link link) const {
  std::vector<Link> next_links;
  for (const Link next : topology_.out_links(topology_.end_of(link))) {
    if (depends_on(link, next)) next_links.push_back(next);
  }
  return next_links;
}

std::vector<Link> BufferDependencies::cycle() const {
  // As in a topological sort, repeatedly remove the links with no remaining dependency. Every link
  // that is left depends on another that is left. `degrees` counts each link's dependencies.
  std::vector<std::uint32_t> degrees(topology_.links());
  std::vector<Link> removed;
  for (Link link = 0; link < topology_.links(); ++link) {
    degrees[link] = static_cast<std::uint32_t>(dependencies_of(link).size());
    if (degrees[link] == 0) removed.push_back(link);
  }
  for (std::size_t next = 0; next < removed.size(); ++next) {
    for (const Link outgoing : topology_.out_links(topology_.start_of(removed[next]))) {
      const Link incoming = outgoing ^ 1;
      if (depends_on(incoming, removed[next]) && --degrees[incoming] == 0)
        removed.push_back(incoming);
    }
  }
  if (removed.size() == degrees.size()) return {};

  // Find a link on a cycle: follow dependencies among the remaining links until one repeats.
  const auto remains = [&](Link link) { return degrees[link] > 0; };
  auto start = static_cast<Link>(std::ranges::max_element(degrees) - degrees.begin());
  for (std::vector<bool> visited(degrees.size()); !visited[start];) {
    visited[start] = true;
    const std::vector<Link> next_links = dependencies_of(start);
    start = *std::ranges::find_if(next_links, remains);
  }
  // A breadth-first search finds the shortest cycle through `start`, which is the easiest to read.
  std::vector<std::optional<Link>> predecessor(degrees.size());
  std::vector<Link> queue{start};
  for (std::size_t next = 0; !predecessor[start]; ++next) {
    for (const Link link : dependencies_of(queue[next])) {
      if (!predecessor[link]) predecessor[queue.emplace_back(link)] = queue[next];
    }
  }
  std::vector<Link> cycle;
  for (Link link = start; cycle.empty() || link != start;)
    link = cycle.emplace_back(predecessor[link].value_or(start));
  std::ranges::reverse(cycle);
  return cycle;
}

}  // namespace rocelab::fabric
