#include "workflows/diagnosis/symptom_groups.hpp"

#include <algorithm>

#include "mechanisms/pfc/traits.hpp"
#include "mechanisms/receive_path/traits.hpp"

namespace rocelab {
namespace {

/// The mean QP goodput, in bit/s, of each DUT that has this role in some flow, by the DUT's index.
std::map<std::size_t, double> goodputs_of(const Incident& incident, Role role) {
  std::map<std::size_t, double> goodputs;
  for (std::size_t index = 0; index < incident.duts.size(); ++index) {
    std::vector<double> rates;
    for (const RunResult& run : incident.bench_runs) {
      for (const QpResult& qp : run.qps) {
        if (incident.dut_of(qp, role) == index)
          rates.push_back(
              static_cast<double>(qp.steady_goodput.value_or(qp.goodput).bits_per_second));
      }
    }
    for (const double rate : rates) goodputs[index] += rate / static_cast<double>(rates.size());
  }
  return goodputs;
}

/// The flows whose DSCP is lossless on the switch. Empty if the scenario has events, since those
/// could cause the losses. A flow is also left out if it has more READs outstanding than the
/// receiver serves at once, since the receiver may then discard them.
std::vector<std::size_t> lossless_flows(const Incident& incident) {
  std::vector<std::size_t> flows;
  const Scenario& scenario = incident.scenario;
  // perftest keeps this many READs outstanding by default.
  constexpr std::uint32_t usual_depth = 16;
  const auto overruns_receiver = [&](const Flow& flow) {
    const auto is_too_shallow = [&](const DeviceUnderTest& dut) {
      if (dut.id.role != Role::receiver) return false;
      const std::optional<Count> depth = twin_of(dut).get<Count>(trait::receiver_read_depth);
      return depth && std::cmp_less(depth->number, flow.depth.value_or(usual_depth));
    };
    return needs_response(flow.workload.verb) && std::ranges::any_of(incident.duts, is_too_shallow);
  };
  for (const DeviceUnderTest& dut : incident.duts) {
    if (dut.id.role != Role::network_switch || !scenario.events.empty()) continue;
    const auto lossless = twin_of(dut).at<Dscps>(trait::switch_lossless_dscp);
    for (std::size_t flow = 0; flow < scenario.flows.size(); ++flow) {
      if (lossless.has(scenario.flows[flow].dscp.value_or(default_traffic_class >> 2)) &&
          !overruns_receiver(scenario.flows[flow]))
        flows.push_back(flow);
    }
  }
  return flows;
}

}  // namespace

std::vector<MetricList> metric_groups(const Incident& incident, bool with_waste) {
  const Scenario& scenario = incident.scenario;
  const bool is_captured = !incident.metrics.empty();
  std::vector<MetricList> groups =
      is_captured ? incident.metrics
                  : std::vector(1, SymptomMetric::all_of(scenario, incident.bench_runs.front()));
  groups.push_back({SymptomMetric::of_lossless_drops(lossless_flows(incident))});
  groups.push_back({SymptomMetric::of_failed_qps(scenario)});
  if (is_captured) return groups;
  if (scenario.assertions.empty()) {
    groups.push_back(SymptomMetric::of_each_flow(scenario));
    if (with_waste) groups.push_back(SymptomMetric::of_waste());
  }
  // Last, try each assertion as a rare symptom: one that counts even if a single seed violates it.
  // The first group starts with the assertions, in order.
  for (std::size_t index = 0; index < scenario.assertions.size(); ++index)
    groups.push_back({groups.front()[index].on_any_seed()});
  return groups;
}

std::vector<ChangeList> candidate_changes(const Incident& incident) {
  std::vector<ChangeList> lists{{restorations(incident.duts)}};
  // Each further list starts with the restorations too.
  const auto add = [&](std::vector<Change> more, double least_severity = 0) {
    if (more.empty()) return;
    more.insert(more.begin(), lists.front().changes.begin(), lists.front().changes.end());
    lists.push_back({std::move(more), least_severity});
  };
  for (const Role role : {Role::sender, Role::receiver}) {
    const std::map<std::size_t, double> goodputs = goodputs_of(incident, role);
    if (goodputs.empty()) continue;
    const auto [worse, better] =
        std::ranges::minmax_element(goodputs, {}, [](const auto& entry) { return entry.second; });
    if (worse->second < 0.9 * better->second)
      add(peer_changes(incident.duts, worse->first, better->first));
  }
  const std::vector<Change> unusual = reference_changes(incident.duts, /*with_ordinary=*/false);
  add(unusual);
  // Values that are common in devices are worth advice only if they break an assert, or cost much.
  constexpr double costly = 2.5;
  std::vector<Change> all = reference_changes(incident.duts, /*with_ordinary=*/true);
  if (all.size() > unusual.size()) add(std::move(all), costly);
  return lists;
}

}  // namespace rocelab
