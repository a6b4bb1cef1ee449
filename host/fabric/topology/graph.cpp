#include "fabric/topology/graph.hpp"

#include <algorithm>
#include <bit>

#include "common/interrupt.hpp"

namespace rocelab::fabric {
namespace {

/// For each GPU, a mask in which bit i is set if GPU `first` + i is another GPU of its server.
std::vector<std::uint64_t> same_server_masks(const Topology& topology, const Graph& graph,
                                             Gpu first, Gpu count) {
  std::vector<std::uint64_t> same_server(topology.gpus());
  for (Gpu index = 0; index < count; ++index) {
    for (const Link up : graph.server_links(first + index)) {
      for (const Link down : graph.server_links(topology.end_of(up))) {
        if (down != (up ^ 1) && topology.end_of(down) != first + index)
          same_server[topology.end_of(down)] |= std::uint64_t{1} << index;
      }
    }
  }
  return same_server;
}

}  // namespace

Graph::Graph(const Topology& topology, const Health& health) : topology_(&topology) {
  const auto fill = [&](PackedLists& lists, bool in_server, auto item) {
    lists.assign(topology.nodes(), [&](auto put) {
      for (Link link = 0; link < topology.links(); ++link) {
        if (health[link / 2] > 0 && topology.is_in_server(link) == in_server)
          put(topology.start_of(link), item(link));
      }
    });
  };
  fill(out_links_, false, std::identity());
  fill(neighbours_, false, [&](Link link) { return topology.end_of(link); });
  fill(server_links_, true, std::identity());
  relays_.resize(topology.nodes());
  for (Node node = 0; node < topology.nodes(); ++node)
    relays_[node] = topology.relays(node) ? 1 : 0;
}

bool Graph::serves(Node server_switch, Gpu gpu) const {
  return std::ranges::any_of(server_links(gpu),
                             [&](Link link) { return topology_->end_of(link) == server_switch; });
}

bool Graph::share_a_server(Gpu one, Gpu other) const {
  return std::ranges::any_of(server_links(one),
                             [&](Link link) { return serves(topology_->end_of(link), other); });
}

std::vector<std::uint32_t> Graph::components() const {
  std::vector<std::uint32_t> components(relays_.size(), no_component);
  std::uint32_t count = 0;
  for (Node first = 0; first < components.size(); ++first) {
    if (!relays(first) || components[first] != no_component) continue;
    components[first] = count++;
    for (std::vector<Node> stack{first}; !stack.empty();) {
      const Node node = stack.back();
      stack.pop_back();
      for (const Node next : neighbours(node)) {
        if (relays(next) && components[next] == no_component)
          components[stack.emplace_back(next)] = components[first];
      }
    }
  }
  return components;
}

PathLengths path_lengths(const Topology& topology, const Health& health) {
  const Graph graph(topology, health);
  PathLengths lengths;
  const auto add = [&](std::uint32_t distance, std::uint64_t origins) {
    if (origins == 0 || distance == 0) return;
    if (lengths.pairs.size() <= distance) lengths.pairs.resize(distance + 1);
    lengths.pairs[distance] += static_cast<std::uint64_t>(std::popcount(origins));
  };
  for (Gpu first = 0; first < topology.gpus(); first += Graph::batch) {
    throw_if_interrupted();
    const Gpu count = std::min(Graph::batch, topology.gpus() - first);
    // GPUs of one server are two links apart, unless the fabric has a path that is as short.
    std::vector<std::uint64_t> same_server = same_server_masks(topology, graph, first, count);
    // For each GPU, a mask of the batch's GPUs that have a path to it.
    std::vector<std::uint64_t> reached = same_server;
    graph.search(first, count, [&](Node node, std::uint32_t distance, std::uint64_t origins) {
      if (node >= topology.gpus()) return;
      if (distance <= 2) same_server[node] &= ~origins;
      add(distance, origins & ~same_server[node]);
      reached[node] |= origins;
    });
    for (Gpu gpu = 0; gpu < topology.gpus(); ++gpu) {
      add(2, same_server[gpu]);
      // The index in the batch of the first GPU that has no path to `gpu`.
      const auto missed = static_cast<Gpu>(std::countr_one(reached[gpu]));
      if (missed < count && !lengths.disconnected) lengths.disconnected = {first + missed, gpu};
    }
  }
  return lengths;
}

}  // namespace rocelab::fabric
