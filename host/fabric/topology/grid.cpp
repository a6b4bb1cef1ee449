#include "fabric/topology/grid.hpp"

#include <algorithm>

#include <fmt/core.h>

namespace rocelab::fabric {
namespace {

using Shape = Dimension::Shape;

void join_line(Blueprint& blueprint, const Dimension& dimension, Gpu first, std::uint32_t stride,
               Node hub) {
  const auto& [shape, size, terms] = dimension;
  for (std::uint32_t place = 0; place < size; ++place) {
    const Gpu gpu = first + place * stride;
    if (shape == Shape::star) {
      blueprint.join(gpu, hub, terms);
    } else if (shape == Shape::ring && size > 2) {
      blueprint.join(gpu, first + (place + 1) % size * stride, terms);
    } else {
      for (std::uint32_t other = place + 1; other < size; ++other)
        blueprint.join(gpu, first + other * stride, terms);
    }
  }
}

/// Tori and hypercubes have rules for routes, and known bisections if their links are alike.
void note_what_is_known(Blueprint& blueprint, const Grid& grid) {
  const auto is_ring = [](const Dimension& one) {
    return one.shape == Shape::ring && one.size > 2;
  };
  const auto is_pair = [](const Dimension& one) {
    return one.shape != Shape::star && one.size == 2;
  };
  const Rate slowest =
      std::ranges::min(grid, {}, [](const Dimension& one) { return one.terms.rate; }).terms.rate;
  blueprint.is_hypercube = std::ranges::all_of(grid, is_pair);
  if (blueprint.is_hypercube)
    blueprint.bisection_floor = Rate{blueprint.nodes.size() / 2 * slowest.bits_per_second};
  if (grid.size() != 2 || !std::ranges::all_of(grid, is_ring)) return;
  const Torus& torus = blueprint.torus.emplace(grid[0].size, grid[1].size);
  const auto [narrow, wide] = std::minmax({torus.width(), torus.height()});
  // With an odd longer side the cut has a step in it, which crosses two more cables.
  blueprint.bisection_floor =
      Rate{(2 * std::uint64_t{narrow} + std::uint64_t{wide} % 2 * 2) * slowest.bits_per_second};
  for (Gpu place = 0; place < torus.gpus() / 2; ++place) {
    blueprint.narrow_half.push_back(
        torus.width() > torus.height() ? place % narrow * wide + place / narrow : place);
  }
}

std::optional<Link> link_between(const Topology& topology, Node from, Node to) {
  for (const Link link : topology.exits(from)) {
    if (topology.end_of(link) == to) return link;
  }
  return {};
}

/// A guess, from the cables around GPU 0.
std::optional<Dimension> dimension_at(const Topology& topology, std::uint32_t stride) {
  if (const std::optional<Link> link = link_between(topology, 0, stride)) {
    Dimension line{.terms = topology.terms_of(*link)};
    while (line.size * stride < topology.gpus() &&
           link_between(topology, (line.size - 1) * stride, line.size * stride))
      ++line.size;
    if (line.size > 3 && link_between(topology, 0, 2 * stride)) line.shape = Shape::full;
    return line;
  }
  for (const Link link : topology.exits(0)) {
    const Node hub = topology.end_of(link);
    if (hub >= topology.gpus() && link_between(topology, stride, hub)) {
      return Dimension{Shape::star, static_cast<std::uint32_t>(topology.exits(hub).size()),
                       topology.terms_of(link)};
    }
  }
  return {};
}

/// Its cables, sorted, with each switch known by its two lowest neighbours.
std::vector<std::array<std::uint64_t, 4>> signature_of(const Topology& topology) {
  std::vector<std::uint64_t> keys(topology.nodes());
  for (Node node = 0; node < topology.nodes(); ++node) {
    keys[node] = node;
    if (node < topology.gpus()) continue;
    std::vector<std::uint64_t> neighbours(2, Blueprint::most_nodes);
    for (const Link link : topology.exits(node)) neighbours.push_back(topology.end_of(link));
    std::ranges::sort(neighbours);
    keys[node] = neighbours[1] << 32 | neighbours[0];
  }
  std::vector<std::array<std::uint64_t, 4>> signature;
  signature.reserve(topology.cables().size());
  for (const Cable& cable : topology.cables()) {
    signature.push_back({std::min(keys[cable.a], keys[cable.b]),
                         std::max(keys[cable.a], keys[cable.b]), cable.terms.rate.bits_per_second,
                         static_cast<std::uint64_t>(cable.terms.latency.count())});
  }
  std::ranges::sort(signature);
  return signature;
}

}  // namespace

Blueprint blueprint_of(const Grid& grid) {
  std::uint64_t gpus = 1;
  for (const Dimension& dimension : grid)
    gpus = std::min<std::uint64_t>(gpus * dimension.size, most_gpus + 1);
  Blueprint blueprint{.gpus_relay = true};
  blueprint.add_nodes(NodeKind::gpu, "gpu", gpus);
  std::uint32_t stride = 1;
  for (std::size_t index = 0; index < grid.size(); ++index) {
    const Dimension& dimension = grid[index];
    Node hub = blueprint.add_nodes(NodeKind::fabric_switch, fmt::format("dim{}", index),
                                   dimension.shape == Shape::star ? gpus / dimension.size : 0);
    for (Gpu first = 0; first < gpus; ++first) {
      if (first / stride % dimension.size == 0)
        join_line(blueprint, dimension, first, stride, hub++);
    }
    stride *= dimension.size;
  }
  note_what_is_known(blueprint, grid);
  return blueprint;
}

std::optional<Grid> as_grid(const Topology& topology) {
  Grid grid;
  std::uint64_t stride = 1;
  std::uint64_t cables = 0;
  while (stride < topology.gpus()) {
    const std::optional<Dimension> next =
        dimension_at(topology, static_cast<std::uint32_t>(stride));
    if (!next) return {};
    stride *= grid.emplace_back(*next).size;
    const bool is_clique =
        next->shape == Shape::full || (next->shape == Shape::ring && next->size == 2);
    cables += is_clique ? std::uint64_t{topology.gpus()} * (next->size - 1) / 2 : topology.gpus();
  }
  if (stride != topology.gpus() || cables != topology.cables().size()) return {};
  if (signature_of(Topology(blueprint_of(grid))) != signature_of(topology)) return {};
  return grid;
}

}  // namespace rocelab::fabric
