#include "fabric/topology/graph.hpp"

#include <algorithm>
#include <bit>

#include "base/interrupt.hpp"

namespace rocelab::fabric {
namespace {

/// For each GPU, which of the batch are others in its server.
std::vector<std::uint64_t> mates_of(const Topology& topology, const Graph& graph, Gpu first,
                                    Gpu count) {
  std::vector<std::uint64_t> mates(topology.gpus());
  for (Gpu index = 0; index < count; ++index) {
    for (const Link up : graph.server_exits(first + index)) {
      for (const Link down : graph.server_exits(topology.end_of(up))) {
        if (down != (up ^ 1) && topology.end_of(down) != first + index)
          mates[topology.end_of(down)] |= std::uint64_t{1} << index;
      }
    }
  }
  return mates;
}

}  // namespace

Graph::Graph(const Topology& topology, const Health& health) : topology_(&topology) {
  const auto fill = [&](Lists& lists, bool in_server, auto item) {
    lists.assign(topology.nodes(), [&](auto put) {
      for (Link link = 0; link < topology.links(); ++link) {
        if (health[link / 2] > 0 && topology.is_in_server(link) == in_server)
          put(topology.start_of(link), item(link));
      }
    });
  };
  fill(exits_, false, std::identity());
  fill(neighbours_, false, [&](Link link) { return topology.end_of(link); });
  fill(server_exits_, true, std::identity());
  relays_.resize(topology.nodes());
  for (Node node = 0; node < topology.nodes(); ++node)
    relays_[node] = topology.relays(node) ? 1 : 0;
}

bool Graph::serves(Node server_switch, Gpu gpu) const {
  return std::ranges::any_of(server_exits(gpu),
                             [&](Link link) { return topology_->end_of(link) == server_switch; });
}

bool Graph::share_a_server(Gpu one, Gpu other) const {
  return std::ranges::any_of(server_exits(one),
                             [&](Link link) { return serves(topology_->end_of(link), other); });
}

std::vector<std::uint32_t> Graph::islands() const {
  std::vector<std::uint32_t> islands(relays_.size(), alone);
  std::uint32_t count = 0;
  for (Node first = 0; first < islands.size(); ++first) {
    if (!relays(first) || islands[first] != alone) continue;
    islands[first] = count++;
    for (std::vector<Node> open{first}; !open.empty();) {
      const Node node = open.back();
      open.pop_back();
      for (const Node next : neighbours(node)) {
        if (relays(next) && islands[next] == alone)
          islands[open.emplace_back(next)] = islands[first];
      }
    }
  }
  return islands;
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
    // Mates are two links apart, unless the fabric has them as near.
    std::vector<std::uint64_t> mates = mates_of(topology, graph, first, count);
    std::vector<std::uint64_t> reached = mates;
    graph.search(first, count, [&](Node node, std::uint32_t distance, std::uint64_t origins) {
      if (node >= topology.gpus()) return;
      if (distance <= 2) mates[node] &= ~origins;
      add(distance, origins & ~mates[node]);
      reached[node] |= origins;
    });
    for (Gpu gpu = 0; gpu < topology.gpus(); ++gpu) {
      add(2, mates[gpu]);
      const auto missed = static_cast<Gpu>(std::countr_one(reached[gpu]));
      if (missed < count && !lengths.apart) lengths.apart = {first + missed, gpu};
    }
  }
  return lengths;
}

}  // namespace rocelab::fabric
