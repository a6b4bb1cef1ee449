// The speed of the Verilated design, beside that of the software engine on the same scenario.

#include <benchmark/benchmark.h>

#include "bench/bench_testbed.hpp"
#include "port/cycles.hpp"
#include "scenario/run.hpp"

namespace rocelab {
namespace {

struct Timed {
  double seconds;
  Duration simulated;
};

Timed play(const std::string& text, Engine engine) {
  const Scenario scenario = read_scenario(Setting::parse(text, "benchmark"));
  BenchTestbed testbed({.engine = engine}, {});
  const std::clock_t start = std::clock();
  const RunResult result = run_scenario(scenario, testbed);
  if (result.outcome != Outcome::complete) throw std::runtime_error(result.problems.at(0));
  return {static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC, result.elapsed};
}

/// The flow fills the wire, so no cycle of it is skipped. Setting up counts against the speed.
void busy(benchmark::State& state, const char* role, const char* flow) {
  const std::string text = fmt::format("play = '{}'\nflow = [{{{}}}]", role, flow);
  for ([[maybe_unused]] const auto iteration : state) {
    const Timed model = play(text, Engine::model);
    const Timed rtl = play(text, Engine::rtl);
    state.SetIterationTime(rtl.seconds);
    state.counters["busy_cycles/s"] =
        static_cast<double>(cycles::first_from(Time(rtl.simulated))) / rtl.seconds;
    state.counters["rtl/model"] = rtl.seconds / model.seconds;
  }
}

/// The same 100 frames, 100 ms apart and then 100 us apart.
void idle(benchmark::State& state) {
  const auto spaced = [](const char* gap) {
    return play(fmt::format("play = 'sender'\nflow = [{{message_size = '8B', gap = '{}'}}]", gap),
                Engine::rtl);
  };
  for ([[maybe_unused]] const auto iteration : state) {
    const Timed sparse = spaced("100ms");
    state.SetIterationTime(sparse.seconds);
    state.counters["100ms/100us"] = sparse.seconds / spaced("100us").seconds;
  }
}

void thrice(benchmark::internal::Benchmark* each) {
  each->UseManualTime()->Iterations(1)->Repetitions(3)->ReportAggregatesOnly();
  each->Unit(benchmark::kMillisecond);
}

BENCHMARK_CAPTURE(busy, sending_mtu_1024, "sender", "messages = 600")->Apply(thrice);
BENCHMARK_CAPTURE(busy, receiving_mtu_1024, "receiver", "messages = 600")->Apply(thrice);
BENCHMARK_CAPTURE(busy, sending_1024_qps, "sender", "qps = 1024, messages = 1, mtu = 4096")
    ->Apply(thrice);
BENCHMARK_CAPTURE(busy, sending_8_bytes, "sender", "messages = 150000, message_size = '8B'")
    ->Apply(thrice);
BENCHMARK(idle)->Apply(thrice);

}  // namespace
}  // namespace rocelab
