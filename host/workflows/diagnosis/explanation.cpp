#include "workflows/diagnosis/explanation.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "mechanisms/pfc/traits.hpp"
#include "workflows/diagnosis/fix_search.hpp"
#include "workflows/diagnosis/host_behaviour.hpp"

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

/// The lists of changes to search, the best justified first: restoring the traits that deviate,
/// then also copying traits from a peer that performs better, then also using reference values.
std::vector<std::vector<Change>> candidate_changes(const Incident& incident) {
  std::vector<std::vector<Change>> lists{restorations(incident.duts)};
  // Each further list starts with the restorations too.
  const auto add = [&](std::vector<Change> more) {
    if (more.empty()) return;
    more.insert(more.begin(), lists.front().begin(), lists.front().end());
    lists.push_back(std::move(more));
  };
  for (const Role role : {Role::sender, Role::receiver}) {
    const std::map<std::size_t, double> goodputs = goodputs_of(incident, role);
    if (goodputs.empty()) continue;
    const auto [worse, better] =
        std::ranges::minmax_element(goodputs, {}, [](const auto& entry) { return entry.second; });
    if (worse->second < 0.9 * better->second)
      add(peer_changes(incident.duts, worse->first, better->first));
  }
  add(reference_changes(incident.duts));
  return lists;
}

/// The flows whose DSCP is lossless on the switch. Empty if the scenario has events, since those
/// could cause the losses.
std::vector<std::size_t> lossless_flows(const Incident& incident) {
  std::vector<std::size_t> flows;
  const Scenario& scenario = incident.scenario;
  for (const DeviceUnderTest& dut : incident.duts) {
    if (dut.id.role != Role::network_switch || !scenario.events.empty()) continue;
    const auto lossless = twin_of(dut).at<Dscps>(trait::switch_lossless_dscp);
    for (std::size_t flow = 0; flow < scenario.flows.size(); ++flow) {
      if (lossless.has(scenario.flows[flow].dscp.value_or(default_traffic_class >> 2)))
        flows.push_back(flow);
    }
  }
  return flows;
}

/// Groups of metrics in which to look for symptoms, the most direct first. Waste (retransmissions,
/// drops and pauses) is judged only against stated expectations, because nearly every real device
/// differs from the reference in it.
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

/// For drops in a lossless class: if some fix stops the drops while the switch still sends pauses,
/// discards the fixes under which it sends none. Those only avoid the need for PFC, and so hide its
/// failure.
void prefer_fixes_that_pause(const FixSearch& search, std::vector<Subset>& fixes) {
  const auto still_pauses = [&](const Subset& fix) {
    return search.value_of(SymptomMetric::of_count("switch_pauses"), search.with(fix)) > 0;
  };
  if (std::ranges::any_of(fixes, still_pauses)) std::erase_if(fixes, std::not_fn(still_pauses));
}

/// Localizes one incident. For each list of candidate trait changes and each group of metrics, it
/// finds the symptoms on the bench, and checks that the twins show them too. It then searches for
/// fixes: the smallest sets of changes that remove the symptoms. Their traits are the causes.
class Localizer {
 public:
  Localizer(const Incident& incident, const MakeTwins& make_twins)
      : incident_(incident),
        scenario_(for_twins(incident.scenario, incident.bench_runs.front(), incident.network)),
        make_twins_(make_twins),
        host_behaviour_(incident),
        runner_(scenario_, host_behaviour_.applied_to(make_twins), incident.first_seed) {
    for (const DeviceUnderTest& dut : incident.duts) twins_.push_back(twin_of(dut));
  }

  Explanation localize() {
    const auto invalid_run = std::ranges::find_if(incident_.bench_runs, [](const RunResult& run) {
      return run.outcome == Outcome::invalid || run.outcome == Outcome::not_met;
    });
    if (invalid_run != incident_.bench_runs.end()) {
      give_up("the scenario was not played as it is written: " + join(invalid_run->problems, "; "),
              "Fix that until rocelab run plays it, and localize again.");
    } else {
      // A shortage of receive buffers wastes packets by itself, so it is checked separately below.
      // Waste is judged only with the first list of changes, which restores stated expectations.
      bool with_waste = !host_behaviour_.any_shortage();
      for (std::vector<Change>& changes : candidate_changes(incident_)) {
        if (try_changes({runner_, twins_, std::move(changes)}, std::exchange(with_waste, false)))
          break;
      }
      if (result_.causes.empty() && host_behaviour_.any_shortage()) check_buffer_shortage();
    }
    judge_devices();
    result_.twin_runs += runner_.run_count();
    result_.time_limit = scenario_.duration;
    result_.flow_count = scenario_.flows.size();
    return std::move(result_);
  }

 private:
  Runs bench() const {
    return [this](std::size_t seed) -> const RunResult& { return incident_.bench_runs.at(seed); };
  }

  void give_up(std::string why, std::string next) {
    result_.verdict = Verdict::inconclusive;
    result_.reason = std::move(why);
    result_.next = std::move(next);
  }

  /// How the search for the cause of one group's symptoms ended. `settled` means that a cause was
  /// found, or that the twins do not match the bench.
  enum class TraceResult : std::uint8_t { settled, no_fix, expected_devices_too };

  /// Searches one list of changes. Returns true if no further list needs to be tried.
  bool try_changes(const FixSearch& search, bool with_waste) {
    // The result of the first group that shows a symptom. It stands unless a later group finds a
    // cause.
    std::optional<Explanation> first_result;
    for (const MetricList& metrics : metric_groups(incident_, with_waste)) {
      const MetricList on_bench = search.symptoms_in(bench(), metrics);
      if (on_bench.empty()) continue;
      const TraceResult result = trace_cause(search, on_bench);
      if (result == TraceResult::settled && (!first_result || !result_.causes.empty())) return true;
      if (!first_result) first_result = result_;
      // If the expected devices have this symptom too, go on to the next group: it may show one
      // that a device does cause.
      if (result != TraceResult::expected_devices_too) break;
    }
    if (first_result) result_ = std::move(*first_result);
    return false;
  }

  TraceResult trace_cause(const FixSearch& base_search, const MetricList& on_bench) {
    FixSearch search = base_search;
    const bool is_rare = on_bench.front().is_rare();
    const bool enough_seeds_show_it = !is_rare || search.add_seeds_for(on_bench.front());
    const Runs twins = search.with({});
    note_symptoms(on_bench, base_search, search, twins);

    // The twins must show the symptom about as strongly as the bench. Otherwise the cause of their
    // milder problem could be blamed for a different problem of the bench.
    const auto twins_match = [&](const SymptomMetric& metric) {
      if (is_rare) return enough_seeds_show_it;
      // An excess is a log ratio. The twins may differ from the bench by about 10%, or by a third
      // of the bench's excess over the expected devices if that is more.
      const double bench_excess = std::abs(median_excess(metric, bench(), search.expected()));
      return std::abs(median_excess(metric, bench(), twins)) <= std::max(0.1, bench_excess / 3);
    };
    const MetricList symptoms = search.symptoms_in(twins, on_bench);
    if (symptoms.empty() || !std::ranges::all_of(on_bench, twins_match)) {
      give_up(symptoms.empty() ? "the twins do not show the symptom"
                               : "the twins do not show the symptom as the bench does",
              advice_on_twin_mismatch(twins(0)));
      return TraceResult::settled;
    }

    // If the expected devices also fail on some seeds, a change that passes them all is just lucky.
    const bool expected_show_it = !search.symptoms_in(search.expected(), symptoms).empty();
    std::vector<Subset> fixes;
    if (!is_rare || !expected_show_it) fixes = search.smallest_fixes(symptoms);
    if (symptoms.front().name() == SymptomMetric::lossless_drops)
      prefer_fixes_that_pause(search, fixes);
    if (!fixes.empty()) {
      blame(search, fixes, symptoms);
      return TraceResult::settled;
    }
    if (expected_show_it) {
      give_up("the expected devices have the symptom too",
              "Check that the scenario can complete and meet its asserts; or probe a device that "
              "does, and give that fingerprint as the bench's expect.baseline.");
      return TraceResult::expected_devices_too;
    }
    give_up(fmt::format("the expected devices are free of the symptom, but no {} traits or fewer "
                        "reliably remove it",
                        FixSearch::max_fix_size),
            "Make the symptom clearer, with a longer scenario or an assert well clear of both "
            "sides; or fix the largest deviations, and localize again.");
    return TraceResult::no_fix;
  }

  /// The expected twins inherit the bench's shortage of receive buffers, which hides its harm. So
  /// compare the bench with twins that have enough buffers.
  void check_buffer_shortage() {
    TwinRunner with_buffers(scenario_, make_twins_, incident_.first_seed);
    const FixSearch search(with_buffers, twins_, restorations(incident_.duts));
    MetricList on_bench;
    for (const MetricList& metrics : metric_groups(incident_, false)) {
      if (on_bench.empty()) on_bench = search.symptoms_in(bench(), metrics);
    }
    if (!on_bench.empty() && search.symptoms_in(search.expected(), on_bench).empty()) {
      note_symptoms(on_bench, search, search, FixSearch(runner_, twins_, {}).with({}));
      give_up("the receiver ran out of receive buffers, and no trait describes that",
              "Have its application post more receive buffers, or post them sooner, until rocelab "
              "run counts no rnr_naks; then localize again.");
    }
    result_.twin_runs = with_buffers.run_count();
  }

  /// Resets `result_`, and lists in it each metric's value on the bench, the twins and the expected
  /// devices. `base_search` uses only the seeds that the bench ran, while `search` may use more.
  void note_symptoms(const MetricList& metrics, const FixSearch& base_search,
                     const FixSearch& search, const Runs& twins) {
    result_ = {};
    for (const SymptomMetric& metric : metrics) {
      Symptom& symptom = result_.symptoms.emplace_back(
          Symptom{metric, base_search.value_of(metric, bench()), search.value_of(metric, twins),
                  search.value_of(metric, search.expected())});
      if (metric.is_rare()) symptom.affected_seeds = base_search.count_affected(metric, bench());
    }
  }

  std::string advice_on_twin_mismatch(const RunResult& twins) const {
    Words unmeasured;
    for (const DeviceUnderTest& dut : incident_.duts) {
      for (const Trait trait : assumed_traits(dut)) unmeasured.push_back(name_of(trait));
    }
    Words differences;
    for (const auto& [name, member] : traffic_fields()) {
      const std::uint64_t on_bench = incident_.bench_runs.front().totals.*member;
      const std::uint64_t on_twins = twins.totals.*member;
      if (std::max(on_bench, on_twins) > 2 * std::min(on_bench, on_twins))
        differences.push_back(fmt::format("{} {} against {}", name, on_bench, on_twins));
    }
    const std::string hint =
        differences.empty()
            ? ""
            : fmt::format(" The bench differs from its twins in: {}.", join(differences, ", "));
    if (!unmeasured.empty())
      return fmt::format(
          "Measure what the twins had to assume: {}. The reason beside each says what that "
          "takes.{}",
          join(unmeasured, ", "), hint);
    return "The cause is a behaviour that no trait describes. Play the scenario against each "
           "device alone, with the tester in the other role and --tap, and compare the frames with "
           "a reference device's." +
           hint;
  }

  /// Records every change in the fixes as a cause. The verdict is an interaction if several devices
  /// are blamed, and none of them produces the symptom alone.
  void blame(const FixSearch& search, const std::vector<Subset>& fixes,
             const MetricList& symptoms) {
    // Indices into the changes. Each becomes a cause, so its position in this set is its cause's
    // index.
    std::set<std::size_t> blamed;
    for (const Subset& fix : fixes) blamed.insert(fix.begin(), fix.end());
    std::set<std::size_t> blamed_duts;
    for (const std::size_t index : blamed) {
      const Change& change = search.changes()[index];
      blamed_duts.insert(change.dut);
      const Subset& fix = *std::ranges::find_if(
          fixes, [&](const Subset& one) { return std::ranges::count(one, index) > 0; });
      const Subset rest = without(fix, index);
      Cause& cause = result_.causes.emplace_back(Cause{incident_.duts[change.dut].id, change});
      for (const std::size_t other : rest)
        cause.together_with.push_back(std::distance(blamed.begin(), blamed.find(other)));
      for (const SymptomMetric& metric : symptoms)
        cause.gains.push_back({metric, search.value_of(metric, search.with(rest)),
                               search.value_of(metric, search.with(fix))});
    }
    // Whether the symptoms are gone when every other device is fixed, and this one is left as it
    // is.
    const auto is_harmless_alone = [&](std::size_t dut) {
      const auto own = [&](const Change& change) { return change.dut == dut; };
      return search.symptoms_in(search.with_all_but(own), symptoms).empty();
    };
    const bool interaction =
        blamed_duts.size() > 1 && std::ranges::all_of(blamed_duts, is_harmless_alone);
    result_.verdict = interaction ? Verdict::interaction : Verdict::fault;
  }

  void judge_devices() {
    using enum DeviceResult::Status;
    for (const Role role : all_roles) {
      const std::size_t earlier_count = result_.devices.size();
      for (const DeviceUnderTest& dut : incident_.duts) {
        if (dut.id.role != role) continue;
        DeviceResult& one =
            result_.devices.emplace_back(DeviceResult{dut.id, undetermined, assumed_traits(dut)});
        if (std::ranges::count(result_.causes, dut.id, &Cause::device) > 0) {
          one.status = blamed;
        } else if (!one.assumed.empty()) {
          one.status = assumed;
        } else if (result_.verdict != Verdict::inconclusive) {
          one.status = cleared;
        }
      }
      // A role for which the bench has no device gets one entry, marked as assumed.
      if (result_.devices.size() == earlier_count)
        result_.devices.push_back({DeviceId::of(role, ""), assumed});
    }
  }

  const Incident& incident_;
  Scenario scenario_;
  const MakeTwins& make_twins_;
  HostBehaviour host_behaviour_;
  TwinRunner runner_;
  TwinSet twins_;
  Explanation result_;
};

}  // namespace

bool Explanation::is_advice() const {
  return !causes.empty() && std::ranges::all_of(causes, [](const Cause& cause) {
    return cause.change.basis == Basis::reference;
  });
}

bool Explanation::blames(const DeviceId& device, Trait trait) const {
  return std::ranges::any_of(causes, [&](const Cause& cause) {
    return cause.device == device && cause.change.trait == trait;
  });
}

Explanation explain(const Incident& incident, const MakeTwins& make_twins) {
  return Localizer(incident, make_twins).localize();
}

}  // namespace rocelab
