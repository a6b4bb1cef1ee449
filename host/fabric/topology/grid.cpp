#include "fabric/topology/grid.hpp"

#include <algorithm>

#include <fmt/core.h>

namespace rocelab::fabric {
namespace {

using Shape = Dimension::Shape;

/// Cables the GPUs `first`, `first` + `stride` and so on. Only a star uses the switch `hub`.
void join_line(Blueprint& blueprint, const Dimension& dimension, Gpu first, std::uint32_t stride,
               Node hub) {
  const auto& [shape, size, spec] = dimension;
  for (std::uint32_t index = 0; index < size; ++index) {
    const Gpu gpu = first + index * stride;
    if (shape == Shape::star) {
      blueprint.join(gpu, hub, spec);
    } else if (shape == Shape::ring && size > 2) {
      blueprint.join(gpu, first + (index + 1) % size * stride, spec);
    } else {
      for (std::uint32_t other = index + 1; other < size; ++other)
        blueprint.join(gpu, first + other * stride, spec);
    }
  }
}

/// If the grid is a torus or a hypercube, marks it for dimension-order routing, and records its
/// bisection from the closed formula.
void set_known_properties(Blueprint& blueprint, const Grid& grid) {
  const auto is_ring = [](const auto& axis) { return axis.shape == Shape::ring && axis.size > 2; };
  const auto is_pair = [](const auto& axis) { return axis.shape != Shape::star && axis.size == 2; };
  const auto rate_of = [](const auto& axis) { return axis.spec.rate; };
  const Rate slowest = rate_of(std::ranges::min(grid, {}, rate_of));
  blueprint.is_hypercube = std::ranges::all_of(grid, is_pair);
  if (blueprint.is_hypercube)
    blueprint.bisection_bound = Rate{blueprint.nodes.size() / 2 * slowest.bits_per_second};
  if (grid.size() != 2 || !std::ranges::all_of(grid, is_ring)) return;
  const Torus& torus = blueprint.torus.emplace(grid[0].size, grid[1].size);
  const auto [short_side, long_side] = std::minmax({torus.width(), torus.height()});
  // The smallest cut crosses each of the `short_side` long rings twice. If `long_side` is odd, a
  // straight cut cannot halve the GPUs. It needs a step, which crosses two more cables.
  blueprint.bisection_bound = Rate{
      (2 * std::uint64_t{short_side} + std::uint64_t{long_side} % 2 * 2) * slowest.bits_per_second};
  // List one half of that cut: GPUs column by column in a wide torus, and otherwise row by row.
  for (Gpu index = 0; index < torus.gpus() / 2; ++index) {
    blueprint.known_half.push_back(torus.width() > torus.height()
                                       ? index % short_side * long_side + index / short_side
                                       : index);
  }
}

std::optional<Link> link_between(const Topology& topology, Node from, Node to) {
  for (const Link link : topology.out_links(from)) {
    if (topology.end_of(link) == to) return link;
  }
  return {};
}

/// Guesses the dimension whose neighbours are `stride` apart, from the cables near GPU 0. `as_grid`
/// verifies the guess.
std::optional<Dimension> dimension_at(const Topology& topology, std::uint32_t stride) {
  if (const std::optional<Link> link = link_between(topology, 0, stride)) {
    Dimension line{.spec = topology.spec_of(*link)};
    while (line.size * stride < topology.gpus() &&
           link_between(topology, (line.size - 1) * stride, line.size * stride))
      ++line.size;
    if (line.size > 3 && link_between(topology, 0, 2 * stride)) line.shape = Shape::full;
    return line;
  }
  for (const Link link : topology.out_links(/*node=*/0)) {
    const Node hub = topology.end_of(link);
    if (hub >= topology.gpus() && link_between(topology, stride, hub)) {
      return Dimension{Shape::star, static_cast<std::uint32_t>(topology.out_links(hub).size()),
                       topology.spec_of(link)};
    }
  }
  return {};
}

/// A sorted list of the cables that does not depend on how switches are numbered. A switch is
/// identified by its two lowest neighbours.
std::vector<std::array<std::uint64_t, 4>> signature_of(const Topology& topology) {
  std::vector<std::uint64_t> keys(topology.nodes());
  for (Node node = 0; node < topology.nodes(); ++node) {
    keys[node] = node;
    if (node < topology.gpus()) continue;
    std::vector<std::uint64_t> neighbours(2, Blueprint::max_nodes);
    for (const Link link : topology.out_links(node)) neighbours.push_back(topology.end_of(link));
    std::ranges::sort(neighbours);
    keys[node] = neighbours[1] << 32 | neighbours[0];
  }
  std::vector<std::array<std::uint64_t, 4>> signature;
  signature.reserve(topology.cables().size());
  for (const Cable& cable : topology.cables()) {
    signature.push_back({std::min(keys[cable.a], keys[cable.b]),
                         std::max(keys[cable.a], keys[cable.b]), cable.spec.rate.bits_per_second,
                         static_cast<std::uint64_t>(cable.spec.latency.count())});
  }
  std::ranges::sort(signature);
  return signature;
}

}  // namespace

Blueprint blueprint_of(const Grid& grid) {
  std::uint64_t gpus = 1;
  for (const Dimension& dimension : grid)
    gpus = std::min<std::uint64_t>(gpus * dimension.size, max_gpus + 1);
  Blueprint blueprint{.gpus_relay = true};
  blueprint.add_nodes(NodeKind::gpu, "gpu", gpus);
  std::uint32_t stride = 1;
  for (std::size_t index = 0; index < grid.size(); ++index) {
    const Dimension& dimension = grid[index];
    // A star has a switch for each line of GPUs. A line starts at each GPU whose coordinate in this
    // dimension is 0.
    Node hub = blueprint.add_nodes(NodeKind::fabric_switch, fmt::format("dim{}", index),
                                   dimension.shape == Shape::star ? gpus / dimension.size : 0);
    for (Gpu first = 0; first < gpus; ++first) {
      if (first / stride % dimension.size == 0)
        join_line(blueprint, dimension, first, stride, hub++);
    }
    stride *= dimension.size;
  }
  set_known_properties(blueprint, grid);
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
