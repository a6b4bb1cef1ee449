// The time to a verdict on the software engine, beside that of one run of the same scenario.

#include <algorithm>
#include <filesystem>

#include <benchmark/benchmark.h>

#include "support/program.hpp"

namespace rocelab::test {
namespace {

double seconds_for(Words arguments) {
  arguments.insert(arguments.end(), {"--engine", "model"});
  const auto start = std::chrono::steady_clock::now();
  if (const Finished finished = rocelab(arguments); finished.status > 1)
    throw std::runtime_error(join(arguments, " ") + ": " + finished.out + finished.err);
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

/// Over every example of the gallery.
void verdict(benchmark::State& state) {
  for ([[maybe_unused]] const auto iteration : state) {
    std::vector<double> verdicts;
    std::vector<double> ratios;
    for (const auto& folder :
         std::filesystem::directory_iterator(source_path("examples/gallery"))) {
      const std::string bench = folder.path() / "bench.toml";
      const std::string scenario = folder.path() / "scenario.toml";
      verdicts.push_back(seconds_for({"localize", bench, "--scenario", scenario}));
      ratios.push_back(verdicts.back() / seconds_for({"run", scenario, "--bench", bench}));
    }
    std::ranges::sort(verdicts);
    std::ranges::sort(ratios);
    state.SetIterationTime(verdicts[verdicts.size() / 2]);
    state.counters["median_s"] = verdicts[verdicts.size() / 2];
    state.counters["longest_s"] = verdicts.back();
    state.counters["median_verdict/run"] = ratios[ratios.size() / 2];
  }
}

BENCHMARK(verdict)->UseManualTime()->Iterations(1)->Unit(benchmark::kSecond);

}  // namespace
}  // namespace rocelab::test
