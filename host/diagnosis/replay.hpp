#pragma once

#include "diagnosis/symptom.hpp"
#include "diagnosis/twin.hpp"

namespace rocelab {

/// A Testbed of simulated devices with these personalities, cabled as the bench's are.
using MakeTwins = std::function<std::unique_ptr<Testbed>(const Cast&, std::uint64_t seed)>;

/// Plays one scenario on twins. Each cast and seed is played once, and only when it is needed.
class Replay {
 public:
  Replay(Scenario scenario, MakeTwins make, std::uint64_t first_seed)
      : scenario_(std::move(scenario)), make_(std::move(make)), first_seed_(first_seed) {}

  /// `pair` counts the paired seeds from 0. The result lives as long as this does.
  const RunResult& run(const Cast& cast, std::size_t pair);
  std::size_t played() const { return runs_.size(); }

 private:
  Scenario scenario_;
  MakeTwins make_;
  std::uint64_t first_seed_;
  std::map<std::pair<std::vector<std::optional<Value>>, std::size_t>, RunResult> runs_;
};

/// A scenario as the bench played it, for twins: without what only real hosts have, and with the
/// defaults that the bench gave it.
Scenario for_twins(Scenario scenario, const RunResult& seen, bool live);

}  // namespace rocelab
