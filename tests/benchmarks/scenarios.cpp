// The speed of whole scenarios: the Verilated design beside the software engine, and that with many
// QPs beside one.

#include <benchmark/benchmark.h>
#include <sys/resource.h>

#include "bench/bench_testbed.hpp"
#include "engine/cycles.hpp"
#include "workflows/scenario/run.hpp"

namespace rocelab {
namespace {

struct Timed {
  double seconds;
  Duration simulated;
  std::uint64_t packets;
};

Timed play(const std::string& text, Engine engine) {
  const Scenario scenario = read_scenario(Setting::parse(text, "benchmark"));
  BenchTestbed testbed({.engine = engine}, {});
  const std::clock_t start = std::clock();
  const RunResult result = run_scenario(scenario, testbed);
  if (result.outcome != Outcome::complete) throw std::runtime_error(result.problems.at(0));
  return {static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC, result.elapsed,
          result.totals.packets};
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

/// Resident, at its highest so far.
double peak_megabytes() {
  rusage usage{};
  ::getrusage(RUSAGE_SELF, &usage);
  return static_cast<double>(usage.ru_maxrss) / 1024;
}

Timed play_model(const char* role, const char* size, std::uint64_t qps, std::uint64_t messages) {
  return play(
      fmt::format(
          "play = '{}'\nflow = [{{qps = {}, messages = {}, message_size = '{}', depth = 4}}]", role,
          qps, messages / qps, size),
      Engine::model);
}

/// A run, and then one eight times as long.
void memory(benchmark::State& state) {
  for ([[maybe_unused]] const auto iteration : state) {
    play_model("sender", "4KiB", 1024, 65'536);
    state.counters["MB"] = peak_megabytes();
    play_model("sender", "4KiB", 1024, 524'288);
    state.counters["MB_8x_longer"] = peak_megabytes();
  }
}

/// The same packets on one QP and on 1,024.
void model(benchmark::State& state, const char* role, const char* size, std::uint64_t messages) {
  for ([[maybe_unused]] const auto iteration : state) {
    const Timed one = play_model(role, size, 1, messages);
    const Timed many = play_model(role, size, 1024, messages);
    state.SetIterationTime(many.seconds);
    state.counters["packets/s_1_qp"] = static_cast<double>(one.packets) / one.seconds;
    state.counters["packets/s_1024_qps"] = static_cast<double>(many.packets) / many.seconds;
    state.counters["cost_1024/1"] = many.seconds / one.seconds;
  }
}

void thrice(benchmark::internal::Benchmark* each) {
  each->UseManualTime()->Iterations(1)->Repetitions(3)->ReportAggregatesOnly();
  each->Unit(benchmark::kMillisecond);
}

// This comes first, because the peak of memory is that of the whole process.
BENCHMARK(memory)->Iterations(1)->Unit(benchmark::kMillisecond);
BENCHMARK_CAPTURE(model, sending_64KiB, "sender", "64KiB", 8192)->Apply(thrice);
BENCHMARK_CAPTURE(model, receiving_64KiB, "receiver", "64KiB", 8192)->Apply(thrice);
BENCHMARK_CAPTURE(model, sending_8_bytes, "sender", "8B", 262'144)->Apply(thrice);
BENCHMARK_CAPTURE(busy, sending_mtu_1024, "sender", "messages = 600")->Apply(thrice);
BENCHMARK_CAPTURE(busy, receiving_mtu_1024, "receiver", "messages = 600")->Apply(thrice);
BENCHMARK_CAPTURE(busy, sending_1024_qps, "sender", "qps = 1024, messages = 1, mtu = 4096")
    ->Apply(thrice);
BENCHMARK_CAPTURE(busy, sending_8_bytes, "sender", "messages = 150000, message_size = '8B'")
    ->Apply(thrice);
BENCHMARK(idle)->Apply(thrice);

}  // namespace
}  // namespace rocelab
