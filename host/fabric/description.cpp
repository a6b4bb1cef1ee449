#include "fabric/description.hpp"

#include <algorithm>
#include <set>

#include <boost/graph/adjacency_list.hpp>
#include <boost/graph/biconnected_components.hpp>

#include "base/interrupt.hpp"
#include "fabric/topology/graph.hpp"

namespace rocelab::fabric {
namespace {

/// The relays without which others would be parted.
std::set<Node> linchpins_of(const Topology& topology) {
  boost::adjacency_list<boost::vecS, boost::vecS, boost::undirectedS> relays(topology.nodes());
  for (const Cable& cable : topology.cables()) {
    if (topology.relays(cable.a) && topology.relays(cable.b)) add_edge(cable.a, cable.b, relays);
  }
  std::set<Node> linchpins;
  boost::articulation_points(relays, std::inserter(linchpins, linchpins.end()));
  return linchpins;
}

/// For each GPU, whether it is on the island that has the most.
std::vector<bool> mainland_without(const Topology& topology, Node failed) {
  Health health = perfect_health(topology);
  for (const Link link : topology.exits(failed)) health[link / 2] = 0;
  const Graph graph(topology, health);
  const std::vector<std::uint32_t> islands = graph.islands();
  std::vector<std::set<Gpu>> members(topology.nodes());
  for (Gpu gpu = 0; gpu < topology.gpus(); ++gpu) {
    for (const Node node : graph.neighbours(gpu)) {
      if (islands[node] != Graph::alone) members[islands[node]].insert(gpu);
    }
  }
  std::vector<bool> on(topology.gpus());
  for (const Gpu gpu : *std::ranges::max_element(members, {}, &std::set<Gpu>::size)) on[gpu] = true;
  return on;
}

TierLoss loss_of(const Topology& topology, Node failed, bool is_linchpin) {
  std::set<Gpu> attached;
  for (const Link link : topology.exits(failed)) {
    if (topology.end_of(link) < topology.gpus()) attached.insert(topology.end_of(link));
  }
  TierLoss loss{topology[failed].tier, 0, topology.exits(failed).size(), failed};
  const std::vector<bool> mainland =
      is_linchpin ? mainland_without(topology, failed) : std::vector<bool>();
  for (const Gpu gpu : attached) {
    const bool has_other_port = std::ranges::any_of(topology.exits(gpu), [&](Link link) {
      return topology.end_of(link) != failed && !topology.is_in_server(link);
    });
    ++((is_linchpin ? mainland[gpu] : has_other_port) ? loss.gpus_slowed : loss.gpus_cut_off);
  }
  if (is_linchpin)
    loss.gpus_cut_off = static_cast<std::uint64_t>(std::ranges::count(mainland, false));
  return loss;
}

std::vector<TierLoss> tier_losses(const Topology& topology) {
  const std::set<Node> linchpins = linchpins_of(topology);
  std::vector<TierLoss> tiers;
  for (Node node = topology.gpus(); node < topology.nodes(); ++node) {
    throw_if_interrupted();
    const TierLoss loss = loss_of(topology, node, linchpins.contains(node));
    const auto found = std::ranges::find(tiers, loss.tier, &TierLoss::tier);
    TierLoss& tier = found == tiers.end() ? tiers.emplace_back(loss) : *found;
    ++tier.switches;
    tier.radix = std::max(tier.radix, loss.radix);
    if (std::pair{loss.gpus_cut_off, loss.gpus_slowed} >
        std::pair{tier.gpus_cut_off, tier.gpus_slowed})
      std::tie(tier.worst, tier.gpus_cut_off, tier.gpus_slowed) =
          std::tie(node, loss.gpus_cut_off, loss.gpus_slowed);
  }
  return tiers;
}

}  // namespace

PartCounts count_parts(const Topology& topology) {
  PartCounts parts{topology.gpus(), topology.nodes() - topology.gpus(), topology.cables().size()};
  for (Node node = 0; node < topology.nodes(); ++node) {
    const std::uint64_t ports = topology.exits(node).size();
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
  for (std::size_t links = 0; links < pairs_by_links.size(); ++links)
    sum += links * pairs_by_links[links];
  return static_cast<double>(sum) / static_cast<double>(parts.gpus * (parts.gpus - 1));
}

Description describe(const Topology& topology) {
  return {count_parts(topology), path_lengths(topology, perfect_health(topology)).pairs,
          bisection_of(topology), tier_losses(topology)};
}

}  // namespace rocelab::fabric
