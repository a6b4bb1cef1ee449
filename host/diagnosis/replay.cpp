#include "diagnosis/replay.hpp"

#include "scenario/run.hpp"

namespace rocelab {

const RunResult& Replay::run(const Cast& cast, std::size_t pair) {
  std::vector<std::optional<Value>> values;
  for (const Personality& personality : cast) {
    for (const Declaration& declared : declarations()) {
      values.push_back(personality.states(declared.trait)
                           ? std::optional(personality[declared.trait])
                           : std::nullopt);
    }
  }
  auto key = std::pair{std::move(values), pair};
  if (const auto known = runs_.find(key); known != runs_.end()) return known->second;
  RunResult result = run_scenario(scenario_, *make_(cast, first_seed_ + pair));
  for (QpResult& qp : result.qps) qp.rates = {};
  return runs_.emplace(std::move(key), std::move(result)).first->second;
}

Scenario for_twins(Scenario scenario, const RunResult& seen, bool live) {
  for (Flow& flow : scenario.flows) {
    flow.workload.cm = false;
    if (live && !flow.timeout_code) flow.timeout_code = live_timeout_code;
  }
  // The tester must react as slowly as the bench's did, although twins run on the software engine.
  Personality& tester = scenario.tester;
  for (const Trait trait : {Trait::sender_cnp_reaction, Trait::sender_read_gap_reaction}) {
    if (const std::optional<Duration> reaction = tester.host_reaction(trait, seen.host_round_trip))
      tester.set(trait, *reaction);
  }
  return scenario;
}

}  // namespace rocelab
