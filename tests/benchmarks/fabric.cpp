// The flow simulator beside SimGrid, and the planner beside the optical switch that it steers.

#include <cmath>

#include <benchmark/benchmark.h>

#include "common/random.hpp"
#include "fabric/catalogue.hpp"
#include "fabric/simulation/run.hpp"
#include "fabric/ston/simulation.hpp"
#include "support/program.hpp"
#include "support/simgrid.hpp"

namespace rocelab::fabric {
namespace {

template <typename Action>
double seconds_for(Action action) {
  const auto start = std::chrono::steady_clock::now();
  action();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

void fabric_unequal_alltoall(benchmark::State& state) {
  const Topology torus = open_topology("torus:8x8");
  Traffic traffic = traffic_of(Iterations{{{"job", torus.gpus(), {}, {{}}}}}, 1);
  Random random(1);
  for (Transfer& transfer : traffic.flows)
    transfer.size = {static_cast<std::uint64_t>(random.between(100'000, 2'000'000))};
  for ([[maybe_unused]] const auto iteration : state) {
    std::vector<Nanoseconds> times;
    const double own =
        seconds_for([&] { times = simulate_demand(torus, traffic, {}).fct_by_flow; });
    Routing routing(torus, RoutingOptions());
    const test::SimGridRun other =
        test::in_simgrid(traffic.flows, test::links_of(routing, traffic.flows), LinkSpec().rate);
    double apart = 0;
    for (std::size_t flow = 0; flow < times.size(); ++flow)
      apart = std::max(apart, std::abs(times[flow] / other.times[flow] - 1));
    state.SetIterationTime(own);
    state.counters["simgrid/own"] = other.seconds / own;
    state.counters["most_apart"] = apart;
  }
}

/// The whole command, on 1,024 and on 10,240 GPUs.
void fabric_simulate(benchmark::State& state) {
  const std::string topology = state.range(0) == 1024 ? "rail:32,32,32" : "rail:160,64,64";
  const std::string pattern = pattern_names()[static_cast<std::size_t>(state.range(1))];
  const std::string routing = routing_names()[static_cast<std::size_t>(state.range(2))];
  state.SetLabel(fmt::format("{}, {}, {}", topology, pattern, routing));
  for ([[maybe_unused]] const auto iteration : state) {
    test::Finished finished;
    state.SetIterationTime(seconds_for([&] {
      finished = test::rocelab(
          {"fabric", "simulate", topology, "--traffic", pattern, "--routing", routing});
    }));
    if (finished.status != 0) state.SkipWithError(finished.err.c_str());
  }
}

void fabric_describe(benchmark::State& state) {
  const std::string topology =
      std::array{"zcube:128,2", "hypercube:14", "torus:128x128", "fat-tree:64,16", "zcube:4,7"}.at(
          static_cast<std::size_t>(state.range(0)));
  state.SetLabel(topology);
  for ([[maybe_unused]] const auto iteration : state)
    state.SetIterationTime(seconds_for([&] { test::rocelab({"fabric", "describe", topology}); }));
}

/// Of each job that arrives at 256 supernodes, which stay about 80% full.
void fabric_placement(benchmark::State& state) {
  const Policy policy{.kind = static_cast<Policy::Kind>(state.range(0)),
                      .phases = static_cast<Phases>(state.range(1))};
  state.SetLabel(policy.name() + ", " + phases_names()[static_cast<std::size_t>(policy.phases)]);
  for ([[maybe_unused]] const auto iteration : state) {
    Cluster cluster = new_cluster({256, Torus(8, 8), 16}, policy);
    Random random(1);
    std::vector<double> times;
    for (std::size_t arrived = 0, left = 0; arrived < 200; ++arrived) {
      const auto gpus = static_cast<std::uint32_t>(std::int64_t{1} << random.between(3, 11));
      std::optional<Proposal> proposal;
      while (cluster.free() < gpus + cluster.hardware().gpus() / 10)
        release(cluster, std::to_string(left++));
      for (;; release(cluster, std::to_string(left++))) {
        times.push_back(seconds_for([&] { proposal = propose(cluster, gpus); }));
        if (proposal) break;
      }
      admit(cluster, std::to_string(arrived), *proposal);
    }
    std::ranges::sort(times);
    state.SetIterationTime(times[times.size() / 2]);
    state.counters["longest_ms"] = 1000 * times.back();
    state.counters["longest/switch"] =
        times.back() / std::chrono::duration<double>(StonOptions().reconfiguration).count();
  }
}

BENCHMARK(fabric_unequal_alltoall)->UseManualTime()->Iterations(1)->Unit(benchmark::kMillisecond);
BENCHMARK(fabric_simulate)
    ->ArgsProduct({{1024, 10'240}, {0}, {0}})
    ->ArgsProduct({{1024, 10'240}, {5}, {0, 1, 2}})
    ->ArgsProduct({{1024, 10'240}, {1, 8}, {1}})
    ->UseManualTime()
    ->Iterations(1)
    ->Unit(benchmark::kMillisecond);
BENCHMARK(fabric_describe)
    ->DenseRange(0, 4)
    ->UseManualTime()
    ->Iterations(1)
    ->Unit(benchmark::kMillisecond);
BENCHMARK(fabric_placement)
    ->Args({2, 0})
    ->Args({3, 0})
    ->Args({3, 1})
    ->UseManualTime()
    ->Iterations(1)
    ->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace rocelab::fabric
