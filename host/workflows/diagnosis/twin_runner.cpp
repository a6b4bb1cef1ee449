#include "workflows/diagnosis/twin_runner.hpp"

#include "mechanisms/receive_path/parameters.hpp"
#include "workflows/scenario/run.hpp"

namespace rocelab {

const RunResult& TwinRunner::run(const TwinSet& twins, std::size_t seed_index) {
  std::vector<std::optional<Value>> values;
  for (const Personality& personality : twins) {
    for (const Declaration& declared : all_traits()) {
      values.push_back(personality.is_set(declared) ? std::optional(personality[declared])
                                                    : std::nullopt);
    }
    const auto host = personality.parameters<ReceivePathParameters>();
    values.emplace_back(Flag{host.sends_migreq0});
    values.emplace_back(Flag{host.receive_buffers.has_value()});
  }
  auto key = std::pair{std::move(values), seed_index};
  if (const auto known = runs_.find(key); known != runs_.end()) return known->second;
  RunResult result = run_scenario(scenario_, *make_twins_(twins, first_seed_ + seed_index));
  // No symptom uses the rates over time, so keep them out of the cache.
  for (QpResult& qp : result.qps) qp.rates = {};
  return runs_.emplace(std::move(key), std::move(result)).first->second;
}

Scenario for_twins(Scenario scenario, const RunResult& bench_run, const Network& network) {
  for (Flow& flow : scenario.flows) {
    flow.workload.cm = false;
    if (network.runs_perftest && !flow.timeout_code) flow.timeout_code = real_host_timeout_code;
  }
  // Twins run on the software engine, but their tester must react as slowly as the bench's did.
  Personality& tester = scenario.tester;
  for (const Trait trait : all_traits()) {
    if (!declaration(trait).timed_by_host) continue;
    if (const std::optional<Duration> reaction = tester.get<Duration>(trait))
      tester.set(trait, std::max(*reaction, bench_run.host_round_trip));
  }
  return scenario;
}

}  // namespace rocelab
