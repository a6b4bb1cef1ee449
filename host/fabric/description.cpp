#include "fabric/description.hpp"

#include <algorithm>
#include <set>

#include <boost/graph/adjacency_list.hpp>
#include <boost/graph/biconnected_components.hpp>

#include "common/interrupt.hpp"
#include "fabric/topology/graph.hpp"

namespace rocelab::fabric {
namespace {

/// The relaying nodes whose failure would split the network.
std::set<Node> cut_vertices_of(const Topology& topology) {
  boost::adjacency_list<boost::vecS, boost::vecS, boost::undirectedS> relays(topology.nodes());
  for (const Cable& cable : topology.cables()) {
    if (topology.relays(cable.a) && topology.relays(cable.b)) add_edge(cable.a, cable.b, relays);
  }
  std::set<Node> cut_vertices;
  boost::articulation_points(relays, std::inserter(cut_vertices, cut_vertices.end()));
  return cut_vertices;
}

/// For each GPU, whether it is attached to the component with the most GPUs once `failed` is down.
std::vector<bool> largest_component_without(const Topology& topology, Node failed) {
  Health health = perfect_health(topology);
  for (const Link link : topology.out_links(failed)) health[link / 2] = 0;
  const Graph graph(topology, health);
  const std::vector<std::uint32_t> components = graph.components();
  std::vector<std::set<Gpu>> members(topology.nodes());
  for (Gpu gpu = 0; gpu < topology.gpus(); ++gpu) {
    for (const Node node : graph.neighbours(gpu)) {
      if (components[node] != Graph::no_component) members[components[node]].insert(gpu);
    }
  }
  std::vector<bool> connected(topology.gpus());
  for (const Gpu gpu : *std::ranges::max_element(members, {}, &std::set<Gpu>::size))
    connected[gpu] = true;
  return connected;
}

TierFailure failure_of(const Topology& topology, Node failed, bool is_cut_vertex) {
  std::set<Gpu> attached_gpus;
  for (const Link link : topology.out_links(failed)) {
    if (topology.end_of(link) < topology.gpus()) attached_gpus.insert(topology.end_of(link));
  }
  TierFailure failure{topology[failed].tier, 0, topology.out_links(failed).size(), failed};
  const std::vector<bool> connected =
      is_cut_vertex ? largest_component_without(topology, failed) : std::vector<bool>();
  for (const Gpu gpu : attached_gpus) {
    const bool has_other_port = std::ranges::any_of(topology.out_links(gpu), [&](Link link) {
      return topology.end_of(link) != failed && !topology.is_in_server(link);
    });
    const bool survives = is_cut_vertex ? connected[gpu] : has_other_port;
    ++(survives ? failure.gpus_slowed : failure.gpus_cut_off);
  }
  // A split network also loses GPUs that have no cable to the failed switch, so count them all.
  if (is_cut_vertex)
    failure.gpus_cut_off = static_cast<std::uint64_t>(std::ranges::count(connected, false));
  return failure;
}

std::vector<TierFailure> tier_failures(const Topology& topology) {
  const std::set<Node> cut_vertices = cut_vertices_of(topology);
  std::vector<TierFailure> tiers;
  for (Node node = topology.gpus(); node < topology.nodes(); ++node) {
    throw_if_interrupted();
    const TierFailure failure = failure_of(topology, node, cut_vertices.contains(node));
    const auto found = std::ranges::find(tiers, failure.tier, &TierFailure::tier);
    TierFailure& tier = found == tiers.end() ? tiers.emplace_back(failure) : *found;
    ++tier.switches;
    tier.radix = std::max(tier.radix, failure.radix);
    if (std::pair{failure.gpus_cut_off, failure.gpus_slowed} >
        std::pair{tier.gpus_cut_off, tier.gpus_slowed})
      std::tie(tier.worst, tier.gpus_cut_off, tier.gpus_slowed) =
          std::tie(node, failure.gpus_cut_off, failure.gpus_slowed);
  }
  return tiers;
}

}  // namespace

PartCounts count_parts(const Topology& topology) {
  PartCounts parts{topology.gpus(), topology.nodes() - topology.gpus(), topology.cables().size()};
  for (Node node = 0; node < topology.nodes(); ++node) {
    const std::uint64_t ports = topology.out_links(node).size();
    (node < topology.gpus() ? parts.gpu_ports : parts.switch_ports) += ports;
    if (topology.is_server_switch(node)) {
      ++parts.server_switches;
      parts.server_cables += ports;
    } else if (node >= topology.gpus()) {
      parts.radix = std::max(parts.radix, ports);
    }
  }
  return parts;
}

double Description::mean_path_links() const {
  std::uint64_t sum = 0;
  for (std::size_t links = 0; links < pairs_by_hops.size(); ++links)
    sum += links * pairs_by_hops[links];
  return static_cast<double>(sum) / static_cast<double>(parts.gpus * (parts.gpus - 1));
}

Description describe(const Topology& topology) {
  return {count_parts(topology), path_lengths(topology, perfect_health(topology)).pairs,
          bisection_of(topology), tier_failures(topology)};
}

}  // namespace rocelab::fabric
