#pragma once

#include "bench/bench_testbed.hpp"
#include "support/checks.hpp"
#include "wire/frame.hpp"
#include "workflows/scenario/run.hpp"

namespace rocelab::test {

inline Scenario scenario_of(const std::string& text) {
  return read_scenario(Setting::parse(text, "s.toml"));
}

/// A run, and the frames on its tap.
struct Tapped : RunResult {
  std::vector<std::pair<Time, Frame>> frames;

  /// The times and packets of one kind.
  std::vector<std::pair<Time, Packet>> packets(PacketKind kind) const {
    std::vector<std::pair<Time, Packet>> found;
    for (const auto& [time, frame] : frames) {
      if (const auto parsed = parse_frame(frame); parsed && parsed->packet.kind() == kind)
        found.emplace_back(time, parsed->packet);
    }
    return found;
  }
};

inline Tapped run_on(Engine engine, const std::string& scenario, const std::string& bench_text = "",
                     std::uint64_t seed = 1) {
  Bench bench = read_bench(Setting::parse(bench_text, "bench.toml"), "");
  bench.engine = engine;
  Tapped tapped;
  BenchTestbed testbed(bench, {.tester = {.seed = seed}, .tap = [&](Time time, Octets frame) {
                                 if (tapped.frames.size() < 50'000)
                                   tapped.frames.emplace_back(time,
                                                              Frame(frame.begin(), frame.end()));
                               }});
  static_cast<RunResult&>(tapped) = run_scenario(scenario_of(scenario), testbed);
  return tapped;
}

class OnBothEngines : public testing::TestWithParam<Engine> {
 protected:
  static Tapped run(const std::string& scenario, const std::string& bench = "",
                    std::uint64_t seed = 1) {
    return run_on(GetParam(), scenario, bench, seed);
  }
};

#define ROCELAB_ON_BOTH_ENGINES(Suite)                        \
  INSTANTIATE_TEST_SUITE_P(                                   \
      On, Suite, testing::Values(Engine::model, Engine::rtl), \
      [](const auto& tested) { return engine_names()[static_cast<std::size_t>(tested.param)]; })

}  // namespace rocelab::test
