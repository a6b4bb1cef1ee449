#include "report/page/fabric_pictures.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include <fmt/core.h>

#include "base/random.hpp"
#include "fabric/topology/grid.hpp"
#include "report/page/drawing.hpp"

namespace rocelab {
namespace {

using fabric::Link;
using fabric::Node;
using fabric::Topology;
using Spot = std::array<double, 3>;

constexpr double full_turn = 2 * std::numbers::pi;

/// From -1 to 1.
double spread(std::size_t index, std::size_t count) {
  return count < 2 ? 0 : 2.0 * static_cast<double>(index) / static_cast<double>(count - 1) - 1;
}
std::size_t side_for(std::size_t count) {
  return static_cast<std::size_t>(std::ceil(std::sqrt(static_cast<double>(count))));
}

Spot on_doughnut(const fabric::Torus& torus, Node gpu) {
  const std::size_t row = gpu / torus.width();
  const double around = full_turn * (gpu % torus.width()) / torus.width();
  const double through = full_turn * static_cast<double>(row) / torus.height();
  const double radius = 1 + 0.42 * std::cos(through);
  return {radius * std::cos(around), 0.42 * std::sin(through), radius * std::sin(around)};
}

/// Cubes of cubes: each three dimensions are a step larger than those before.
Spot in_lattice(const fabric::Grid& grid, Node gpu) {
  Spot spot{};
  Spot extent{};
  for (std::size_t index = 0; index < grid.size(); gpu /= grid[index++].size) {
    const double size =
        extent.at(index % 3) == 0 ? 1 : 1.7 * extent.at(index % 3) * (grid[index].size - 1);
    spot.at(index % 3) += size * spread(gpu % grid[index].size, grid[index].size);
    extent.at(index % 3) += size;
  }
  for (double& along : spot) along *= 0.75 / std::ranges::max(extent);
  return spot;
}

/// Each supernode is an upright square, and they stand in a ring.
Spot in_ring(std::uint32_t each, std::uint32_t gpus, Node gpu) {
  const std::size_t side = side_for(each);
  const std::uint32_t first = gpu / each * each;
  const double around = full_turn * first / gpus;
  const double radius = 1.15 + 0.25 * spread(gpu % each % side, side);
  return {radius * std::cos(around), 0.25 * spread(gpu % each / side, side),
          radius * std::sin(around)};
}

/// Each tier is a square, above the one before.
std::vector<Spot> in_layers(const Topology& topology) {
  std::vector<std::pair<std::string, std::vector<Node>>> tiers;
  for (Node node = 0; node < topology.nodes(); ++node) {
    const auto has_it = [&](const auto& tier) { return tier.first == topology[node].tier; };
    if (std::ranges::none_of(tiers, has_it))
      tiers.emplace(topology.is_server_switch(node) ? tiers.begin() : tiers.end())->first =
          topology[node].tier;
    std::ranges::find_if(tiers, has_it)->second.push_back(node);
  }
  std::vector<Spot> spots(topology.nodes());
  for (std::size_t level = 0; level < tiers.size(); ++level) {
    const std::vector<Node>& nodes = tiers[level].second;
    const std::size_t side = side_for(nodes.size());
    for (std::size_t index = 0; index < nodes.size(); ++index)
      spots[nodes[index]] = {0.85 * spread(index % side, side), 0.7 * spread(level, tiers.size()),
                             0.85 * spread(index / side, (nodes.size() - 1) / side + 1)};
  }
  return spots;
}

/// How many GPUs STON's first supernode has, or zero.
std::uint32_t supernode_size(const Topology& topology) {
  if (std::ranges::none_of(topology.cables(), &fabric::Cable::through_ocs)) return 0;
  Node last = 0;
  for (Node node = 0; node <= last; ++node) {
    for (const Link link : topology.exits(node)) {
      if (!topology.cables()[link / 2].through_ocs && topology.end_of(link) < topology.gpus())
        last = std::max(last, topology.end_of(link));
    }
  }
  return last + 1;
}

std::vector<Spot> spots_of(const Topology& topology) {
  const std::optional<fabric::Torus>& torus = topology.blueprint().torus;
  const std::uint32_t each = supernode_size(topology);
  const std::optional<fabric::Grid> grid =
      topology.blueprint().gpus_relay ? as_grid(topology) : std::nullopt;
  if (!torus && !grid && each == 0) return in_layers(topology);
  std::vector<Spot> spots(topology.nodes());
  for (Node node = 0; node < topology.gpus(); ++node) {
    spots[node] = torus  ? on_doughnut(*torus, node)
                  : grid ? in_lattice(*grid, node)
                         : in_ring(each, topology.gpus(), node);
    for (const Link link : topology.exits(node)) {
      const Node hub = topology.end_of(link);
      for (std::size_t axis = 0; axis < 3 && hub >= topology.gpus(); ++axis)
        spots[hub].at(axis) +=
            1.1 * spots[node].at(axis) / static_cast<double>(topology.exits(hub).size());
    }
  }
  return spots;
}

/// A dimension of a grid, or the two tiers that the link joins.
std::string class_of(const Topology& topology, const std::optional<fabric::Grid>& grid, Link link) {
  const Node from = topology.start_of(link);
  const Node to = topology.end_of(link);
  const std::optional<fabric::Torus>& torus = topology.blueprint().torus;
  if (topology.cables()[link / 2].through_ocs) return "optical circuits";
  if (std::max(from, to) < topology.gpus() && torus)
    return from / torus->width() == to / torus->width() ? "x" : "y";
  for (std::uint32_t index = 0, stride = 1; grid && std::max(from, to) < topology.gpus(); ++index) {
    stride *= (*grid)[index].size;
    if (from / stride == to / stride) return fmt::format("dimension {}", index);
  }
  return topology[from].tier + " to " + topology[to].tier;
}

void draw_uses(const Topology& topology, const std::vector<double>& uses, Pictures& pictures) {
  constexpr std::size_t most_maps = 16;
  const std::optional<fabric::Grid> grid = as_grid(topology);
  Words order;
  std::map<std::string, std::map<Node, double>> classes;
  for (Link link = 0; link < topology.links(); ++link) {
    const std::string name = class_of(topology, grid, link);
    if (!classes.contains(name)) order.push_back(name);
    double& busiest = classes[name][topology.start_of(link)];
    busiest = std::max(busiest, uses[link]);
  }
  order.resize(std::min(order.size(), most_maps));
  for (const std::string& name : order) {
    const std::map<Node, double>& nodes = classes[name];
    const std::optional<fabric::Torus>& torus = topology.blueprint().torus;
    const bool is_plane = torus && nodes.size() == torus->gpus();
    HeatMap map{"Link use: " + name,
                "Each cell is a node, in order, with the busiest of its links out. 100% is the "
                "hottest link.",
                is_plane ? torus->width() : std::min(nodes.size(), 2 * side_for(nodes.size())),
                {},
                is_plane ? "x" : "",
                is_plane ? "y" : ""};
    for (const auto& [node, use] : nodes) map.cells.emplace_back(use);
    draw(map, pictures);
  }
}

}  // namespace

Pictures pictures_of(const Topology& topology, const std::vector<double>& uses) {
  constexpr std::size_t most_cables = 5000;
  Space space{topology.name(), "GPUs are blue and switches dark. Drag to turn it.",
              spots_of(topology), topology.nodes() - topology.gpus()};
  if (!uses.empty()) space.caption += " Cables go from pale blue when idle to red when busiest.";
  for (Link link = 0; link < topology.links(); link += 2) {
    space.cables.push_back(
        {topology.start_of(link), topology.end_of(link),
         uses.empty() ? std::nullopt : std::optional(std::max(uses[link], uses[link + 1]))});
  }
  if (space.cables.size() > most_cables) {
    space.caption += fmt::format(" Of {} cables, a sample of {} is drawn{}.", space.cables.size(),
                                 most_cables, uses.empty() ? "" : ", with the busiest among them");
    std::ranges::stable_sort(space.cables, std::greater(), &Space::Cable::use);
    Random random(1);
    for (std::size_t index = uses.empty() ? 0 : most_cables / 50; index < most_cables; ++index)
      std::swap(space.cables[index],
                space.cables[index + random.next() % (space.cables.size() - index)]);
    space.cables.resize(most_cables);
  }
  Pictures pictures;
  draw(space, pictures);
  return pictures;
}

Pictures pictures_of(const Topology& topology, fabric::Played& played) {
  std::vector<double> uses(topology.links());
  const double hottest = played.use_of(topology, played.hottest(topology));
  for (Link link = 0; link < uses.size() && hottest > 0; ++link)
    uses[link] = played.use_of(topology, link) / hottest;
  Pictures pictures = pictures_of(topology, uses);
  std::ranges::move(completion_curve(played.times.quantiles()), std::back_inserter(pictures));
  draw_uses(topology, uses, pictures);
  return pictures;
}

Pictures completion_curve(const std::vector<fabric::Nanoseconds>& quantiles) {
  Points points;
  for (const fabric::Nanoseconds time : quantiles)
    points.push_back({time.count(), static_cast<double>(points.size()) /
                                        static_cast<double>(quantiles.size() - 1)});
  Pictures pictures;
  draw(
      Plot{"Flow completion times", "", {"", "ns"}, {"share within", "share"}, {{"flows", points}}},
      pictures);
  return pictures;
}

}  // namespace rocelab
