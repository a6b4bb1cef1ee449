#include "fabric/bisection.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>
#include <numeric>

#include <boost/graph/adjacency_list.hpp>
#include <boost/graph/boykov_kolmogorov_max_flow.hpp>
#include <metis.h>

#include "base/interrupt.hpp"
#include "base/parallel.hpp"
#include "fabric/routing/audit.hpp"

namespace rocelab::fabric {
namespace {

/// For each node, whether it is with the first half.
using Sides = std::vector<bool>;

/// Finds the best side for every switch, given the GPUs', by a maximum flow.
class Cutter {
 public:
  explicit Cutter(const Topology& topology)
      : topology_(topology), network_(topology.nodes() + 2), source_(topology.nodes()) {
    for (const Cable& cable : topology.cables())
      add_pair(cable.a, cable.b, static_cast<std::int64_t>(cable.terms.rate.bits_per_second));
    for (Gpu gpu = 0; gpu < topology.gpus(); ++gpu)
      pins_.emplace_back(add_pair(source_, gpu, 0), add_pair(gpu, source_ + 1, 0));
  }

  void place_switches(Sides& sides) {
    if (topology_.nodes() == topology_.gpus()) return;
    constexpr std::int64_t uncuttable = std::int64_t{1} << 61;
    for (Gpu gpu = 0; gpu < topology_.gpus(); ++gpu) {
      network_[pins_[gpu].first].capacity = sides[gpu] ? uncuttable : 0;
      network_[pins_[gpu].second].capacity = sides[gpu] ? 0 : uncuttable;
    }
    std::vector<boost::default_color_type> colours(topology_.nodes() + 2);
    boost::boykov_kolmogorov_max_flow(network_, get(&Arc::capacity, network_),
                                      get(&Arc::left, network_), get(&Arc::back, network_),
                                      colours.data(), get(boost::vertex_index, network_), source_,
                                      source_ + 1);
    for (Node node = topology_.gpus(); node < topology_.nodes(); ++node)
      sides[node] = colours[node] == boost::black_color;
  }

 private:
  using Edge =
      boost::adjacency_list_traits<boost::vecS, boost::vecS, boost::directedS>::edge_descriptor;
  struct Arc {
    std::int64_t capacity = 0;
    std::int64_t left = 0;
    Edge back;
  };

  Edge add_pair(Node from, Node to, std::int64_t capacity) {
    const Edge there = add_edge(from, to, Arc{capacity}, network_).first;
    network_[there].back = add_edge(to, from, Arc{capacity, 0, there}, network_).first;
    return there;
  }

  const Topology& topology_;
  boost::adjacency_list<boost::vecS, boost::vecS, boost::directedS, boost::no_property, Arc>
      network_;
  Node source_;
  std::vector<std::pair<Edge, Edge>> pins_;
};

/// Moves the GPUs that it costs least to move, until the first half has its number.
void balance(const Topology& topology, Sides& sides) {
  const auto count =
      static_cast<Gpu>(std::count(sides.begin(), sides.begin() + topology.gpus(), true));
  const Gpu half = topology.gpus() / 2;
  const bool crowded = count > half;
  const auto cost_of = [&](Gpu gpu) {
    double cost = 0;
    for (const Link link : topology.exits(gpu))
      cost += bytes_per_ns(topology.terms_of(link).rate) *
              (sides[topology.end_of(link)] == crowded ? 1 : -1);
    return sides[gpu] == crowded ? cost : HUGE_VAL;
  };
  std::vector<double> costs(topology.gpus());
  for (Gpu gpu = 0; gpu < costs.size(); ++gpu) costs[gpu] = cost_of(gpu);
  for (Gpu left = crowded ? count - half : half - count; left > 0; --left) {
    const auto moved = static_cast<Gpu>(std::ranges::min_element(costs) - costs.begin());
    sides[moved] = !crowded;
    costs[moved] = HUGE_VAL;
    for (const Link link : topology.exits(moved)) {
      if (const Node next = topology.end_of(link); next < costs.size()) costs[next] = cost_of(next);
    }
  }
}

Sides by_metis(const Topology& topology) {
  const Rate fastest = std::ranges::max(topology.cables(), {}, [](const Cable& cable) {
                         return cable.terms.rate;
                       }).terms.rate;
  std::vector<idx_t> starts{0};
  std::vector<idx_t> neighbours;
  std::vector<idx_t> weights;
  for (Node node = 0; node < topology.nodes(); ++node) {
    std::map<Node, idx_t> joined;
    for (const Link link : topology.exits(node))
      joined[topology.end_of(link)] += static_cast<idx_t>(std::max<std::uint64_t>(
          1, 256 * topology.terms_of(link).rate.bits_per_second / fastest.bits_per_second));
    for (const auto& [other, weight] : joined) {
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
  // If it fails all stay on one side, from which `balance` still makes a cut.
  METIS_PartGraphRecursive(&nodes, &constraints, starts.data(), neighbours.data(), sizes.data(),
                           nullptr, weights.data(), &parts, nullptr, nullptr, options.data(), &cut,
                           sides.data());
  return {sides.begin(), sides.end()};
}

/// If all GPUs send to one, half of its flows cross any bisection. So an AlltoAll's busiest cable
/// says how many cables there must be. In a large fabric only some GPUs receive, which gives a
/// weaker bound in seconds.
Rate floor_by_load(const Topology& topology) {
  constexpr std::uint64_t most_work = 1'200'000'000;
  constexpr std::size_t parts = 8;
  const std::uint64_t work =
      std::uint64_t{topology.gpus()} * topology.links() * (topology.blueprint().gpus_relay ? 3 : 1);
  const std::uint64_t stride = work / most_work + 1;
  const Senders all = all_of_first(topology.gpus());
  std::array<std::vector<double>, parts> loads;
  std::array<std::uint64_t, parts> receivers{};
  in_parallel(parts, [&](std::size_t part) {
    Routing routing(topology, RoutingTerms());
    loads.at(part) = link_loads(routing, [&](Gpu destination, std::vector<Gpu>& sources) {
      if (destination / Graph::batch % (stride * parts) != stride * part) return;
      ++receivers.at(part);
      all(destination, sources);
    });
  });
  double busiest = 0;
  std::uint64_t grain = 0;
  for (Link link = 0; link < topology.links(); link += 2) {
    const std::uint64_t rate = topology.terms_of(link).rate.bits_per_second;
    double flows = 0;
    for (const std::vector<double>& some : loads) flows += some[link] + some[link + 1];
    busiest = std::max(busiest, flows / static_cast<double>(rate));
    grain = std::gcd(grain, rate);
  }
  const std::uint64_t crossing =
      std::reduce(receivers.begin(), receivers.end()) * (topology.gpus() / 2);
  const double grains = static_cast<double>(crossing) / busiest / static_cast<double>(grain);
  return {static_cast<std::uint64_t>(std::ceil(grains * (1 - 1e-9))) * grain};
}

}  // namespace

Bisection bisection_of(const Topology& topology) {
  const Blueprint& blueprint = topology.blueprint();
  Bisection best{.low = blueprint.bisection_floor.value_or(Rate()), .high = {~std::uint64_t{0}}};
  Cutter cutter(topology);
  const auto consider = [&](Sides sides) {
    throw_if_interrupted();
    sides.resize(topology.nodes());
    balance(topology, sides);
    cutter.place_switches(sides);
    Bisection cut{best.low};
    for (const Cable& cable : topology.cables()) {
      if (sides[cable.a] == sides[cable.b]) continue;
      cut.high.bits_per_second += cable.terms.rate.bits_per_second;
      ++cut.cables;
    }
    if (cut.high < best.high) best = cut;
  };

  Sides known(topology.gpus());
  for (Gpu place = 0; place < topology.gpus() / 2; ++place)
    known[blueprint.narrow_half.empty() ? place : blueprint.narrow_half[place]] = true;
  consider(known);
  if (best.is_exact()) return best;

  constexpr std::uint32_t few = 16;
  if (topology.gpus() > few) {
    consider(by_metis(topology));
    if (!best.is_exact()) best.low = std::max(best.low, floor_by_load(topology));
    return best;
  }
  for (std::uint32_t chosen = 0; chosen < 1U << topology.gpus(); ++chosen) {
    if (static_cast<Gpu>(std::popcount(chosen)) != topology.gpus() / 2) continue;
    for (Gpu gpu = 0; gpu < topology.gpus(); ++gpu) known[gpu] = (chosen >> gpu & 1) != 0;
    consider(known);
  }
  best.low = best.high;
  return best;
}

}  // namespace rocelab::fabric
