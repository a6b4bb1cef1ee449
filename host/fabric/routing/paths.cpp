#include "fabric/routing/paths.hpp"

#include <algorithm>
#include <bit>

namespace rocelab::fabric {
namespace {

/// Distances are stored modulo 255 to fit a byte. That is enough to find a next hop, because the
/// distances of neighbouring relays differ by at most one.
constexpr std::uint8_t unreached = 255;

}  // namespace

Paths::Paths(const Topology& topology)
    : topology_(topology),
      health_(perfect_health(topology)),
      graph_(topology, health_),
      distances_(topology.nodes() / Graph::batch + 1) {}

void Paths::set_health(Health health) {
  health_ = std::move(health);
  graph_ = Graph(topology_, health_);
  is_degraded_ = std::ranges::any_of(health_, [](double share) { return share > 0 && share < 1; });
  ++version_;
  clear_cache();
}

const std::uint8_t* Paths::distances_to(Node to) {
  const std::size_t nodes = topology_.nodes();
  std::vector<std::uint8_t>& rows = distances_[to / Graph::batch];
  if (rows.empty()) {
    const Node first = to / Graph::batch * Graph::batch;
    const Node count = std::min(Graph::batch, topology_.nodes() - first);
    rows.assign(count * nodes, unreached);
    graph_.search(first, count, [&](Node node, std::uint32_t distance, std::uint64_t origins) {
      // Each set bit of `origins` is a destination of the batch, and selects its row.
      for (; origins != 0; origins &= origins - 1)
        rows[std::countr_zero(origins) * nodes + node] =
            static_cast<std::uint8_t>(distance % unreached);
    });
  }
  return &rows[to % Graph::batch * nodes];
}

void Paths::next_links(Node at, Node to, std::vector<Link>& links) {
  if (at == to) return;
  const std::size_t old_size = links.size();
  for (const Link link : graph_.server_links(at)) {
    const Node end = topology_.end_of(link);
    if (end == to || (at < topology_.gpus() && graph_.serves(end, to))) links.push_back(link);
  }
  if (links.size() > old_size) return;

  const std::uint8_t* const distances = distances_to(to);
  if (distances[at] == unreached) return;
  // One less than the distance of `at`, modulo 255.
  const auto next_hop_distance =
      static_cast<std::uint8_t>(distances[at] == 0 ? unreached - 1 : distances[at] - 1);
  const std::span<const Node> neighbours = graph_.neighbours(at);
  for (std::size_t port = 0; port < neighbours.size(); ++port) {
    const Node next = neighbours[port];
    if (distances[next] == next_hop_distance && (graph_.relays(next) || next == to))
      links.push_back(graph_.out_links(at)[port]);
  }
}

}  // namespace rocelab::fabric
