// What a full fingerprint of the three reference devices costs, on the Verilated design beside the
// software engine.

#include <benchmark/benchmark.h>

#include "bench/bench_testbed.hpp"
#include "probing/probe.hpp"

namespace rocelab {
namespace {

struct Cost {
  double wall_seconds = 0;
  double wire_seconds = 0;
};

Cost cost_on(Engine engine) {
  Bench bench{.engine = engine};
  for (const Role role : all_roles) bench.devices[role] = {{}};
  BenchTestbed testbed(bench, {});
  Duration wire{};
  const auto start = std::chrono::steady_clock::now();
  const Fingerprint fingerprint =
      probe(testbed, traits_of(testbed), {.took = [&](Duration time) { wire += time; }});
  const std::chrono::duration<double> wall = std::chrono::steady_clock::now() - start;
  for (const Declaration& declared : all_traits()) {
    if (!fingerprint.at(declared).value)
      throw std::runtime_error(name_of(declared) + " has no value");
  }
  return {wall.count(), std::chrono::duration<double>(wire).count()};
}

void fingerprint(benchmark::State& state) {
  for ([[maybe_unused]] const auto iteration : state) {
    const Cost model = cost_on(Engine::model);
    const Cost rtl = cost_on(Engine::rtl);
    state.SetIterationTime(rtl.wall_seconds);
    state.counters["model_wall_s"] = model.wall_seconds;
    state.counters["model_wire_s"] = model.wire_seconds;
    state.counters["rtl_wall_s"] = rtl.wall_seconds;
    state.counters["rtl_wire_s"] = rtl.wire_seconds;
    state.counters["rtl/model"] = rtl.wall_seconds / model.wall_seconds;
  }
}

BENCHMARK(fingerprint)->UseManualTime()->Iterations(1)->Unit(benchmark::kSecond);

}  // namespace
}  // namespace rocelab
