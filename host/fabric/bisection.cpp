#include "fabric/bisection.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>
#include <numeric>

#include <boost/graph/adjacency_list.hpp>
#include <boost/graph/boykov_kolmogorov_max_flow.hpp>
#include <metis.h>

#include "common/interrupt.hpp"
#include "common/parallel.hpp"
#include "fabric/routing/audit.hpp"

namespace rocelab::fabric {
namespace {

/// A cut: for each node, whether it is in the first half.
using Sides = std::vector<bool>;

/// Given the side of each GPU, puts the switches on the sides that give the smallest cut. Edges of
/// infinite capacity tie each GPU to a source or a sink, and a maximum flow then yields the minimum
/// cut.
class MinCut {
 public:
  explicit MinCut(const Topology& topology)
      : topology_(topology), network_(topology.nodes() + 2), source_(topology.nodes()) {
    for (const Cable& cable : topology.cables())
      add_pair(cable.a, cable.b, static_cast<std::int64_t>(cable.spec.rate.bits_per_second));
    for (Gpu gpu = 0; gpu < topology.gpus(); ++gpu)
      terminal_edges_.emplace_back(add_pair(source_, gpu, 0), add_pair(gpu, source_ + 1, 0));
  }

  void place_switches(Sides& sides) {
    if (topology_.nodes() == topology_.gpus()) return;
    constexpr std::int64_t infinite = std::int64_t{1} << 61;
    for (Gpu gpu = 0; gpu < topology_.gpus(); ++gpu) {
      network_[terminal_edges_[gpu].first].capacity = sides[gpu] ? infinite : 0;
      network_[terminal_edges_[gpu].second].capacity = sides[gpu] ? 0 : infinite;
    }
    std::vector<boost::default_color_type> colours(topology_.nodes() + 2);
    boost::boykov_kolmogorov_max_flow(network_, get(&Arc::capacity, network_),
                                      get(&Arc::residual, network_), get(&Arc::reverse, network_),
                                      colours.data(), get(boost::vertex_index, network_), source_,
                                      source_ + 1);
    // Boost colours black the vertices that the source can still reach, which are the first half.
    for (Node node = topology_.gpus(); node < topology_.nodes(); ++node)
      sides[node] = colours[node] == boost::black_color;
  }

 private:
  using Edge =
      boost::adjacency_list_traits<boost::vecS, boost::vecS, boost::directedS>::edge_descriptor;
  struct Arc {
    std::int64_t capacity = 0;
    std::int64_t residual = 0;
    Edge reverse;
  };

  /// Adds an edge and its reverse, each with this capacity, and returns the first.
  Edge add_pair(Node from, Node to, std::int64_t capacity) {
    const Edge forward = add_edge(from, to, Arc{capacity}, network_).first;
    network_[forward].reverse = add_edge(to, from, Arc{capacity, 0, forward}, network_).first;
    return forward;
  }

  const Topology& topology_;
  boost::adjacency_list<boost::vecS, boost::vecS, boost::directedS, boost::no_property, Arc>
      network_;
  /// The source's vertex, which follows the topology's nodes. The sink is the next vertex.
  Node source_;
  /// For each GPU, its edge from the source and its edge to the sink.
  std::vector<std::pair<Edge, Edge>> terminal_edges_;
};

/// Makes the two halves equal, by greedily moving the GPU that adds least to the cut.
void balance(const Topology& topology, Sides& sides) {
  const auto in_first_half =
      static_cast<Gpu>(std::count(sides.begin(), sides.begin() + topology.gpus(), true));
  const Gpu half = topology.gpus() / 2;
  // The value in `sides` of the half that has too many GPUs.
  const bool larger_side = in_first_half > half;
  // The capacity that moving this GPU would add to the cut. Infinite if it is in the smaller half.
  const auto cost_of = [&](Gpu gpu) {
    double cost = 0;
    for (const Link link : topology.out_links(gpu))
      cost += topology.capacity_of(link) * (sides[topology.end_of(link)] == larger_side ? 1 : -1);
    return sides[gpu] == larger_side ? cost : HUGE_VAL;
  };
  std::vector<double> costs(topology.gpus());
  for (Gpu gpu = 0; gpu < costs.size(); ++gpu) costs[gpu] = cost_of(gpu);
  for (Gpu moves = larger_side ? in_first_half - half : half - in_first_half; moves > 0; --moves) {
    const auto moved = static_cast<Gpu>(std::ranges::min_element(costs) - costs.begin());
    sides[moved] = !larger_side;
    costs[moved] = HUGE_VAL;
    for (const Link link : topology.out_links(moved)) {
      if (const Node next = topology.end_of(link); next < costs.size()) costs[next] = cost_of(next);
    }
  }
}

/// A heuristic cut from the METIS partitioner. Cables are weighted by rate, from 1 to 256, and only
/// GPUs count towards the size of a half.
Sides metis_partition(const Topology& topology) {
  const Rate fastest = std::ranges::max(topology.cables(), {}, [](const Cable& cable) {
                         return cable.spec.rate;
                       }).spec.rate;
  // The graph in METIS's compressed sparse row layout.
  std::vector<idx_t> starts{0};
  std::vector<idx_t> neighbours;
  std::vector<idx_t> weights;
  for (Node node = 0; node < topology.nodes(); ++node) {
    std::map<Node, idx_t> weight_to;
    for (const Link link : topology.out_links(node))
      weight_to[topology.end_of(link)] += static_cast<idx_t>(std::max<std::uint64_t>(
          1, 256 * topology.spec_of(link).rate.bits_per_second / fastest.bits_per_second));
    for (const auto& [other, weight] : weight_to) {
      neighbours.push_back(static_cast<idx_t>(other));
      weights.push_back(weight);
    }
    starts.push_back(static_cast<idx_t>(neighbours.size()));
  }
  std::vector<idx_t> sizes(topology.gpus(), 1);
  sizes.resize(topology.nodes());
  std::array<idx_t, METIS_NOPTIONS> options{};
  METIS_SetDefaultOptions(options.data());
  options[METIS_OPTION_NCUTS] = 8;
  options[METIS_OPTION_SEED] = 1;
  auto nodes = static_cast<idx_t>(topology.nodes());
  idx_t constraints = 1;
  idx_t parts = 2;
  idx_t cut = 0;
  std::vector<idx_t> sides(topology.nodes());
  // If METIS fails, all nodes stay on one side, and `balance` still makes a valid cut of that.
  METIS_PartGraphRecursive(&nodes, &constraints, starts.data(), neighbours.data(), sizes.data(),
                           nullptr, weights.data(), &parts, nullptr, nullptr, options.data(), &cut,
                           sides.data());
  return {sides.begin(), sides.end()};
}

/// A lower bound on the bisection, from routing an AlltoAll. Half of the flows to each GPU cross
/// any bisection (`crossing_flows`), and no cable carries more flows per bit/s than the busiest one
/// (`peak_load`). So every bisection has a capacity of at least crossing_flows / peak_load.
///
/// In a large fabric only a sample of the GPUs receive. That gives a weaker bound, but takes only
/// seconds.
Rate bound_from_link_loads(const Topology& topology) {
  // Work is counted in links visited. Paths through relaying GPUs are taken to cost three times as
  // much.
  constexpr std::uint64_t max_work = 1'200'000'000;
  constexpr std::size_t tasks = 8;
  const std::uint64_t work =
      std::uint64_t{topology.gpus()} * topology.links() * (topology.blueprint().gpus_relay ? 3 : 1);
  // Destinations come in batches of Graph::batch, and every `stride`-th batch receives. Those
  // batches are dealt in turn to the parallel tasks.
  const std::uint64_t stride = work / max_work + 1;
  const Senders all_senders = all_to_all(topology.gpus());
  std::array<std::vector<double>, tasks> loads;
  std::array<std::uint64_t, tasks> receivers{};
  in_parallel(tasks, [&](std::size_t task) {
    Routing routing(topology, RoutingOptions());
    loads.at(task) = link_loads(routing, [&](Gpu destination, std::vector<Gpu>& sources) {
      if (destination / Graph::batch % (stride * tasks) != stride * task) return;
      ++receivers.at(task);
      all_senders(destination, sources);
    });
  });
  double peak_load = 0;
  std::uint64_t rate_gcd = 0;
  for (Link link = 0; link < topology.links(); link += 2) {
    const std::uint64_t rate = topology.spec_of(link).rate.bits_per_second;
    double flows = 0;
    for (const std::vector<double>& partial : loads) flows += partial[link] + partial[link + 1];
    peak_load = std::max(peak_load, flows / static_cast<double>(rate));
    rate_gcd = std::gcd(rate_gcd, rate);
  }
  const std::uint64_t crossing_flows =
      std::reduce(receivers.begin(), receivers.end()) * (topology.gpus() / 2);
  // A cut's capacity is a sum of cable rates, so round up to a multiple of their common divisor.
  const double multiples =
      static_cast<double>(crossing_flows) / peak_load / static_cast<double>(rate_gcd);
  return {static_cast<std::uint64_t>(std::ceil(multiples * (1 - 1e-9))) * rate_gcd};
}

}  // namespace

Bisection bisection_of(const Topology& topology) {
  const Blueprint& blueprint = topology.blueprint();
  Bisection best{.low = blueprint.bisection_bound.value_or(Rate()), .high = {~std::uint64_t{0}}};
  MinCut min_cut(topology);
  const auto consider = [&](Sides sides) {
    throw_if_interrupted();
    sides.resize(topology.nodes());
    balance(topology, sides);
    min_cut.place_switches(sides);
    Bisection cut{best.low};
    for (const Cable& cable : topology.cables()) {
      if (sides[cable.a] == sides[cable.b]) continue;
      cut.high.bits_per_second += cable.spec.rate.bits_per_second;
      ++cut.cables;
    }
    if (cut.high < best.high) best = cut;
  };

  // First try the half that the topology's family suggests, or else the lowest-numbered GPUs.
  Sides gpu_sides(topology.gpus());
  for (Gpu index = 0; index < topology.gpus() / 2; ++index)
    gpu_sides[blueprint.known_half.empty() ? index : blueprint.known_half[index]] = true;
  consider(gpu_sides);
  if (best.is_exact()) return best;

  constexpr std::uint32_t max_exhaustive_gpus = 16;
  if (topology.gpus() > max_exhaustive_gpus) {
    consider(metis_partition(topology));
    if (!best.is_exact()) best.low = std::max(best.low, bound_from_link_loads(topology));
    return best;
  }
  for (std::uint32_t mask = 0; mask < 1U << topology.gpus(); ++mask) {
    if (static_cast<Gpu>(std::popcount(mask)) != topology.gpus() / 2) continue;
    for (Gpu gpu = 0; gpu < topology.gpus(); ++gpu) gpu_sides[gpu] = (mask >> gpu & 1) != 0;
    consider(gpu_sides);
  }
  best.low = best.high;
  return best;
}

}  // namespace rocelab::fabric
