// The flow simulator beside SimGrid, and the planner beside the optical switch that it steers.

#include <cmath>

#include <benchmark/benchmark.h>

#include "base/random.hpp"
#include "fabric/ston/simulation.hpp"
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
  const Torus torus(8, 8);
  std::vector<Transfer> transfers = alltoall(torus.gpus(), {});
  Random random(1);
  for (Transfer& transfer : transfers)
    transfer.size = {static_cast<std::uint64_t>(random.between(100'000, 2'000'000))};
  for ([[maybe_unused]] const auto iteration : state) {
    std::vector<Nanoseconds> times;
    const double own = seconds_for([&] {
      times = completion_times(transfers, paths_on(torus, transfers), torus.links(), {});
    });
    const test::SimGridRun other =
        test::in_simgrid(transfers, paths_on(torus, transfers), LinkTerms().rate);
    double apart = 0;
    for (std::size_t flow = 0; flow < times.size(); ++flow)
      apart = std::max(apart, std::abs(times[flow] / other.times[flow] - 1));
    state.SetIterationTime(own);
    state.counters["simgrid/own"] = other.seconds / own;
    state.counters["most_apart"] = apart;
  }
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
        times.back() / std::chrono::duration<double>(Terms().reconfiguration).count();
  }
}

BENCHMARK(fabric_unequal_alltoall)->UseManualTime()->Iterations(1)->Unit(benchmark::kMillisecond);
BENCHMARK(fabric_placement)
    ->Args({2, 0})
    ->Args({3, 0})
    ->Args({3, 1})
    ->UseManualTime()
    ->Iterations(1)
    ->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace rocelab::fabric
