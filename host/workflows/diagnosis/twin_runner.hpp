#pragma once

#include "workflows/diagnosis/symptom.hpp"
#include "workflows/diagnosis/twin.hpp"

namespace rocelab {

/// Makes a Testbed of simulated devices with these personalities, cabled like the bench.
using MakeTwins = std::function<std::unique_ptr<Testbed>(const TwinSet&, std::uint64_t seed)>;

/// Runs one scenario on twins, on demand. Results are cached by the twins' traits and the seed.
class TwinRunner {
 public:
  TwinRunner(Scenario scenario, MakeTwins make, std::uint64_t first_seed)
      : scenario_(std::move(scenario)), make_twins_(std::move(make)), first_seed_(first_seed) {}

  /// `seed_index` counts the seeds from 0. The result stays valid for the life of the runner.
  const RunResult& run(const TwinSet& twins, std::size_t seed_index);
  std::size_t run_count() const { return runs_.size(); }

 private:
  Scenario scenario_;
  MakeTwins make_twins_;
  std::uint64_t first_seed_;
  /// The cache. A key has each twin's traits, empty where unset, and whether it has its host's
  /// behaviour. The seed's index follows.
  std::map<std::pair<std::vector<std::optional<Value>>, std::size_t>, RunResult> runs_;
};

/// Adapts a scenario that ran on the bench to twins: removes what only real hosts support, and
/// makes explicit the defaults that the bench applied.
Scenario for_twins(Scenario scenario, const RunResult& bench_run, const Network& network);

}  // namespace rocelab
