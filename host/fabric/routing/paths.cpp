#include "fabric/routing/paths.hpp"

#include <algorithm>
#include <bit>

namespace rocelab::fabric {
namespace {

/// Neighbouring relays' distances differ by one at most, so their remainders tell them apart.
constexpr std::uint8_t unreached = 255;

}  // namespace

Paths::Paths(const Topology& topology)
    : topology_(topology),
      health_(perfect_health(topology)),
      graph_(topology, health_),
      batches_(topology.nodes() / Graph::batch + 1) {}

void Paths::set_health(Health health) {
  health_ = std::move(health);
  graph_ = Graph(topology_, health_);
  is_degraded_ = std::ranges::any_of(health_, [](double share) { return share > 0 && share < 1; });
  ++edition_;
  forget();
}

const std::uint8_t* Paths::distances_to(Node to) {
  const std::size_t nodes = topology_.nodes();
  std::vector<std::uint8_t>& rows = batches_[to / Graph::batch];
  if (rows.empty()) {
    const Node first = to / Graph::batch * Graph::batch;
    const Node count = std::min(Graph::batch, topology_.nodes() - first);
    rows.assign(count * nodes, unreached);
    graph_.search(first, count, [&](Node node, std::uint32_t distance, std::uint64_t origins) {
      for (; origins != 0; origins &= origins - 1)
        rows[std::countr_zero(origins) * nodes + node] =
            static_cast<std::uint8_t>(distance % unreached);
    });
  }
  return &rows[to % Graph::batch * nodes];
}

void Paths::next_links(Node at, Node to, std::vector<Link>& links) {
  if (at == to) return;
  const std::size_t had = links.size();
  for (const Link link : graph_.server_exits(at)) {
    const Node end = topology_.end_of(link);
    if (end == to || (at < topology_.gpus() && graph_.serves(end, to))) links.push_back(link);
  }
  if (links.size() > had) return;

  const std::uint8_t* const distances = distances_to(to);
  if (distances[at] == unreached) return;
  const auto nearer =
      static_cast<std::uint8_t>(distances[at] == 0 ? unreached - 1 : distances[at] - 1);
  const std::span<const Node> neighbours = graph_.neighbours(at);
  for (std::size_t port = 0; port < neighbours.size(); ++port) {
    const Node next = neighbours[port];
    if (distances[next] == nearer && (graph_.relays(next) || next == to))
      links.push_back(graph_.exits(at)[port]);
  }
}

}  // namespace rocelab::fabric
