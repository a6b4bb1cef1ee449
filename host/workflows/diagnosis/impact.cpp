#include "workflows/diagnosis/impact.hpp"

#include <algorithm>

#include "workflows/diagnosis/fix_search.hpp"

namespace rocelab {
namespace {

struct StandardWorkload {
  const char* name;
  const char* traffic;
  /// The scenario's keys, apart from `play`.
  const char* keys;
};

/// The plainest come first. Each takes well under a millisecond of a busy 100G link, or a few if it
/// needs DCQCN to act.
constexpr auto standard_workloads = std::to_array<StandardWorkload>({
    {"bulk", "large WRITEs", "flow = [{messages = 4, message_size = '1MiB', mtu = 4096}]"},
    {"small", "WRITEs of 1 KiB", "flow = [{messages = 1000, message_size = '1KiB'}]"},
    {"read", "READs of 64 KiB", "flow = [{verb = 'read', messages = 64, mtu = 4096}]"},
    {"loss", "WRITEs that lose one packet in 500",
     "flow = [{messages = 4, message_size = '1MiB', mtu = 4096}]\n"
     "event = [{action = 'drop', every = 500}]"},
    {"read-loss", "READs that lose one response",
     "flow = [{verb = 'read', messages = 32, mtu = 4096}]\n"
     "event = [{action = 'drop', packet = 100}]"},
    {"lost-ack", "a WRITE whose only ACK is lost",
     "flow = [{messages = 1, message_size = '1KiB'}]\n"
     "event = [{action = 'drop', on = 'ack', nth = 1}]"},
    {"one-mark", "WRITEs of which one packet is marked",
     "flow = [{messages = 16, message_size = '1MiB', mtu = 4096}]\n"
     "event = [{action = 'mark', packet = 10}]"},
    {"incast", "an incast of eight senders",
     "duration = '3ms'\nflow = [{senders = 8, messages = 'unlimited', mtu = 4096}]"},
});

/// On a bench with several senders or receivers, the flow uses the deviating one, or the first.
Scenario scenario_for(const StandardWorkload& workload, std::span<const DeviceUnderTest> duts,
                      const DeviceId& deviating) {
  Scenario scenario =
      read_scenario(Setting::parse(std::string("play = 'none'\n") + workload.keys, workload.name));
  Flow& flow = scenario.flows.front();
  for (const DeviceUnderTest& dut : duts) {
    if (dut.id.role == Role::network_switch || !dut.id.named()) continue;
    std::optional<std::string>& name = dut.id.role == Role::sender ? flow.from : flow.to;
    if (!name || dut.id == deviating) name = dut.id.name;
  }
  return scenario;
}

MetricList harmful_metrics(const Scenario& scenario, const RunResult& run) {
  MetricList metrics = SymptomMetric::all_of(scenario, run);
  std::ranges::move(SymptomMetric::of_waste(), std::back_inserter(metrics));
  return metrics;
}

}  // namespace

std::vector<Impact> impacts_of(std::span<const DeviceUnderTest> duts, const MakeTwins& make_twins,
                               std::uint64_t first_seed) {
  TwinSet twins;
  for (const DeviceUnderTest& dut : duts) twins.push_back(twin_of(dut));
  const std::vector<Change> changes = restorations(duts);
  // The expected devices' runs are shared by all the deviations of one device.
  std::map<std::pair<std::size_t, std::string>, TwinRunner> runners;
  std::vector<Impact> impacts;
  for (const Change& change : changes) {
    Impact& impact = impacts.emplace_back(Impact{duts[change.dut].id, change.trait});
    double worst = 0;
    for (const StandardWorkload& workload : standard_workloads) {
      const Scenario scenario = scenario_for(workload, duts, impact.device);
      TwinRunner& runner =
          runners.try_emplace({change.dut, workload.name}, scenario, make_twins, first_seed)
              .first->second;
      const FixSearch search(runner, twins, changes);
      const Runs deviating = search.with_all_but([&](const Change& other) {
        return other.dut == change.dut && other.trait == change.trait;
      });
      const Runs expected = search.expected();
      for (const SymptomMetric& metric : harmful_metrics(scenario, expected(0))) {
        // The first seed rules out most metrics, and a later workload must be clearly worse.
        if (!metric.is_worse(deviating(0), expected(0)) ||
            search.symptoms_in(deviating, {metric}).empty())
          continue;
        const double severity = metric.severity_of(median_excess(metric, deviating, expected));
        if (severity <= 1.1 * worst) continue;
        worst = severity;
        impact.harm = {
            workload.name,
            workload.traffic,
            {metric, search.value_of(metric, deviating), search.value_of(metric, expected)}};
      }
    }
  }
  return impacts;
}

}  // namespace rocelab
