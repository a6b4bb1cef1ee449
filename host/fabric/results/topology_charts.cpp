#include "fabric/results/topology_charts.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "common/random.hpp"
#include "fabric/topology/grid.hpp"

namespace rocelab::fabric {
namespace {

using Position = std::array<double, 3>;

constexpr double full_turn = 2 * std::numbers::pi;

/// Spreads `count` positions evenly from -1 to 1.
double evenly_spaced(std::size_t index, std::size_t count) {
  return count < 2 ? 0 : 2.0 * static_cast<double>(index) / static_cast<double>(count - 1) - 1;
}
std::size_t square_side(std::size_t count) {
  return static_cast<std::size_t>(std::ceil(std::sqrt(static_cast<double>(count))));
}

/// A GPU's position on a doughnut, whose ring has radius 1 and whose tube has radius 0.42.
Position on_torus(const Torus& torus, Node gpu) {
  const std::size_t row = gpu / torus.width();
  const double ring_angle = full_turn * (gpu % torus.width()) / torus.width();
  const double tube_angle = full_turn * static_cast<double>(row) / torus.height();
  const double radius = 1 + 0.42 * std::cos(tube_angle);
  return {radius * std::cos(ring_angle), 0.42 * std::sin(tube_angle),
          radius * std::sin(ring_angle)};
}

/// A GPU's position in a grid. The first three dimensions make a cube. The next three make a larger
/// cube of those, and so on.
Position in_lattice(const Grid& grid, Node gpu) {
  Position position{};
  Position extent{};
  for (std::size_t index = 0; index < grid.size(); gpu /= grid[index++].size) {
    // This dimension lies along axis index % 3, and spans `half_width` each way. If the axis
    // already holds a dimension, the factor 1.7 leaves gaps between the copies of the smaller cube.
    const double half_width =
        extent.at(index % 3) == 0 ? 1 : 1.7 * extent.at(index % 3) * (grid[index].size - 1);
    position.at(index % 3) += half_width * evenly_spaced(gpu % grid[index].size, grid[index].size);
    extent.at(index % 3) += half_width;
  }
  for (double& coordinate : position) coordinate *= 0.75 / std::ranges::max(extent);
  return position;
}

/// A GPU's position in a STON cluster. Each supernode is an upright square, and the squares stand
/// in a ring.
Position in_ring(std::uint32_t supernode_gpus, std::uint32_t gpus, Node gpu) {
  const std::size_t side = square_side(supernode_gpus);
  const std::uint32_t first_gpu = gpu / supernode_gpus * supernode_gpus;
  const double ring_angle = full_turn * first_gpu / gpus;
  const double radius = 1.15 + 0.25 * evenly_spaced(gpu % supernode_gpus % side, side);
  return {radius * std::cos(ring_angle), 0.25 * evenly_spaced(gpu % supernode_gpus / side, side),
          radius * std::sin(ring_angle)};
}

/// Positions for a switched topology. Each tier is a horizontal square, above the tier before it.
std::vector<Position> in_layers(const Topology& topology) {
  std::vector<std::pair<std::string, std::vector<Node>>> tiers;
  for (Node node = 0; node < topology.nodes(); ++node) {
    const auto is_node_tier = [&](const auto& tier) { return tier.first == topology[node].tier; };
    if (std::ranges::none_of(tiers, is_node_tier))
      tiers.emplace(topology.is_server_switch(node) ? tiers.begin() : tiers.end())->first =
          topology[node].tier;
    std::ranges::find_if(tiers, is_node_tier)->second.push_back(node);
  }
  std::vector<Position> positions(topology.nodes());
  for (std::size_t level = 0; level < tiers.size(); ++level) {
    const std::vector<Node>& nodes = tiers[level].second;
    const std::size_t side = square_side(nodes.size());
    for (std::size_t index = 0; index < nodes.size(); ++index)
      positions[nodes[index]] = {0.85 * evenly_spaced(index % side, side),
                                 0.7 * evenly_spaced(level, tiers.size()),
                                 0.85 * evenly_spaced(index / side, (nodes.size() - 1) / side + 1)};
  }
  return positions;
}

/// The number of GPUs in the first supernode, or zero if the topology is not STON's.
std::uint32_t supernode_size(const Topology& topology) {
  if (std::ranges::none_of(topology.cables(), &Cable::through_ocs)) return 0;
  // Grow the range of GPUs from 0 until no torus cable leads out of it.
  Node last = 0;
  for (Node node = 0; node <= last; ++node) {
    for (const Link link : topology.out_links(node)) {
      if (!topology.cables()[link / 2].through_ocs && topology.end_of(link) < topology.gpus())
        last = std::max(last, topology.end_of(link));
    }
  }
  return last + 1;
}

std::vector<Position> positions_of(const Topology& topology) {
  const std::optional<Torus>& torus = topology.blueprint().torus;
  const std::uint32_t supernode_gpus = supernode_size(topology);
  const std::optional<Grid> grid =
      topology.blueprint().gpus_relay ? as_grid(topology) : std::nullopt;
  if (!torus && !grid && supernode_gpus == 0) return in_layers(topology);
  std::vector<Position> positions(topology.nodes());
  for (Node node = 0; node < topology.gpus(); ++node) {
    positions[node] = torus  ? on_torus(*torus, node)
                      : grid ? in_lattice(*grid, node)
                             : in_ring(supernode_gpus, topology.gpus(), node);
    for (const Link link : topology.out_links(node)) {
      // A switch is drawn just outside the mean position of its GPUs.
      const Node neighbour = topology.end_of(link);
      for (std::size_t axis = 0; axis < 3 && neighbour >= topology.gpus(); ++axis)
        positions[neighbour].at(axis) += 1.1 * positions[node].at(axis) /
                                         static_cast<double>(topology.out_links(neighbour).size());
    }
  }
  return positions;
}

/// Names the link's dimension in a grid, or else the two tiers that it joins.
std::string link_group_name(const Topology& topology, const std::optional<Grid>& grid, Link link) {
  const Node from = topology.start_of(link);
  const Node to = topology.end_of(link);
  const std::optional<Torus>& torus = topology.blueprint().torus;
  if (topology.cables()[link / 2].through_ocs) return "optical circuits";
  if (std::max(from, to) < topology.gpus() && torus)
    return from / torus->width() == to / torus->width() ? "x" : "y";
  // The link is in the lowest dimension above which its two ends have the same coordinates.
  for (std::uint32_t index = 0, stride = 1; grid && std::max(from, to) < topology.gpus(); ++index) {
    stride *= (*grid)[index].size;
    if (from / stride == to / stride) return fmt::format("dimension {}", index);
  }
  return topology[from].tier + " to " + topology[to].tier;
}

void add_utilization_maps(const Topology& topology, const std::vector<double>& utilization,
                          Charts& charts) {
  constexpr std::size_t max_maps = 16;
  const std::optional<Grid> grid = as_grid(topology);
  Words group_names;
  std::map<std::string, std::map<Node, double>> link_groups;
  for (Link link = 0; link < topology.links(); ++link) {
    const std::string name = link_group_name(topology, grid, link);
    if (!link_groups.contains(name)) group_names.push_back(name);
    double& busiest = link_groups[name][topology.start_of(link)];
    busiest = std::max(busiest, utilization[link]);
  }
  group_names.resize(std::min(group_names.size(), max_maps));
  for (const std::string& name : group_names) {
    const std::map<Node, double>& nodes = link_groups[name];
    const std::optional<Torus>& torus = topology.blueprint().torus;
    const bool is_plane = torus && nodes.size() == torus->gpus();
    HeatMap map{"Link utilization: " + name,
                "Each cell is a node, coloured by its busiest outgoing link. 100% is the busiest "
                "link of the fabric.",
                is_plane ? torus->width() : std::min(nodes.size(), 2 * square_side(nodes.size())),
                {},
                is_plane ? "x" : "",
                is_plane ? "y" : ""};
    for (const auto& [node, use] : nodes) map.cells.emplace_back(use);
    charts.emplace_back(std::move(map));
  }
}

}  // namespace

Graph3d topology_chart(const Topology& topology, const std::vector<double>& utilization) {
  constexpr std::size_t max_cables = 5000;
  Graph3d graph{topology.name(), "GPUs are blue and switches dark. Drag to turn it.",
                positions_of(topology), topology.nodes() - topology.gpus()};
  if (!utilization.empty())
    graph.caption += " Cables go from pale blue when idle to red when busiest.";
  for (Link link = 0; link < topology.links(); link += 2) {
    graph.cables.push_back(
        {topology.start_of(link), topology.end_of(link),
         utilization.empty() ? std::nullopt
                             : std::optional(std::max(utilization[link], utilization[link + 1]))});
  }
  if (graph.cables.size() > max_cables) {
    graph.caption +=
        fmt::format(" Of {} cables, a sample of {} is drawn{}.", graph.cables.size(), max_cables,
                    utilization.empty() ? "" : ", with the busiest among them");
    // The first 2% of the sample are the busiest cables, and the rest are chosen at random.
    std::ranges::stable_sort(graph.cables, std::greater(), &Graph3d::Cable::utilization);
    Random random(1);
    for (std::size_t index = utilization.empty() ? 0 : max_cables / 50; index < max_cables; ++index)
      std::swap(graph.cables[index],
                graph.cables[index + random.next() % (graph.cables.size() - index)]);
    graph.cables.resize(max_cables);
  }
  return graph;
}

Charts traffic_charts(const Topology& topology, SimulationResult& simulated) {
  std::vector<double> utilization(topology.links());
  const double peak = simulated.utilization_of(topology, simulated.hottest_link(topology));
  for (Link link = 0; link < utilization.size() && peak > 0; ++link)
    utilization[link] = simulated.utilization_of(topology, link) / peak;
  Charts charts{topology_chart(topology, utilization), completion_chart(simulated.fct.quantiles())};
  add_utilization_maps(topology, utilization, charts);
  return charts;
}

Plot completion_chart(const std::vector<Nanoseconds>& quantiles) {
  Points points;
  for (const Nanoseconds time : quantiles)
    points.push_back({time.count(), static_cast<double>(points.size()) /
                                        static_cast<double>(quantiles.size() - 1)});
  return {
      "Flow completion times", "", {"", "ns"}, {"cumulative share", "share"}, {{"flows", points}}};
}

}  // namespace rocelab::fabric
