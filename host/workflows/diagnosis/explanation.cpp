#include "workflows/diagnosis/explanation.hpp"

#include <algorithm>

#include "workflows/diagnosis/host_behaviour.hpp"
#include "workflows/diagnosis/symptom_groups.hpp"
#include "workflows/diagnosis/twin_proof.hpp"

namespace rocelab {
namespace {

/// The outcome of tracing one group of symptoms, with one list of changes.
struct Attempt {
  Explanation explanation;
  /// The devices that substitution blames, and for which no trait was found.
  std::vector<std::pair<Culprit, std::string>> unexplained;
  /// It made the substitution, and can play the culprits again.
  std::shared_ptr<LineupPlayer> player;
  bool expected_devices_too = false;

  void give_up(std::string why, std::string next) {
    explanation.verdict = Verdict::inconclusive;
    explanation.reason = std::move(why);
    explanation.next = std::move(next);
  }
  bool blames(std::size_t dut) const {
    return std::ranges::any_of(explanation.causes,
                               [&](const Cause& cause) { return cause.change.dut == dut; }) ||
           std::ranges::any_of(unexplained, [&](const auto& entry) {
             return std::ranges::binary_search(entry.first.devices, dut);
           });
  }
  bool blames_any() const { return !explanation.causes.empty() || !unexplained.empty(); }
  /// The first blame stands. Short of one, a symptom that is peculiar to the bench says more than
  /// one which the expected devices have too.
  bool says_more_than(const Attempt& earlier) const {
    return !earlier.blames_any() &&
           (blames_any() || (earlier.expected_devices_too && !expected_devices_too));
  }
};

/// Localizes one incident. For each list of candidate trait changes and each group of metrics, it
/// finds the bench's symptoms. Substitution then says which devices bring them, and twins say which
/// of those devices' traits do.
class Localizer {
 public:
  Localizer(const Incident& incident, const MakeLineup& make_lineup)
      : incident_(incident),
        scenario_(for_twins(incident.scenario, incident.bench_runs.front(), incident.network)),
        make_lineup_(make_lineup),
        host_behaviour_(incident),
        runner_(scenario_, twins_from(make_lineup), incident.first_seed) {
    for (const DeviceUnderTest& dut : incident.duts) plain_twins_.push_back(twin_of(dut));
    twins_ = host_behaviour_.applied_to(plain_twins_);
  }

  Explanation localize() {
    Attempt attempt = best_attempt();
    judge_devices(attempt);
    Explanation& result = attempt.explanation;
    for (const auto& [culprit, remark] : attempt.unexplained)
      result.misbehaviours.push_back(describe_misbehaviour(*attempt.player, culprit, remark));
    result.twin_runs = runner_.run_count();
    result.time_limit = scenario_.duration;
    result.flow_count = scenario_.flows.size();
    return std::move(result);
  }

 private:
  Runs bench() const {
    return [this](std::size_t seed) -> const RunResult& { return incident_.bench_runs.at(seed); };
  }

  /// The symptoms that stand-ins can be a yardstick for. Through an operating system no twin
  /// predicts how fast a sound host is, which leaves only asserts, and whether the flows complete.
  MetricList traceable(MetricList symptoms) const {
    if (incident_.network.precise_timestamps) return symptoms;
    std::erase_if(symptoms, [](const SymptomMetric& one) { return one.assertion() == nullptr; });
    if (symptoms.empty() &&
        std::ranges::count(incident_.bench_runs, Outcome::incomplete, &RunResult::outcome) > 0)
      symptoms.push_back(SymptomMetric::of_failed_qps(incident_.scenario));
    return symptoms;
  }
  bool has_no_yardstick(const MetricList& symptoms) const { return traceable(symptoms).empty(); }

  Attempt best_attempt() {
    const auto invalid_run = std::ranges::find_if(incident_.bench_runs, [](const RunResult& run) {
      return run.outcome == Outcome::invalid || run.outcome == Outcome::not_met;
    });
    if (invalid_run != incident_.bench_runs.end()) {
      Attempt attempt;
      attempt.give_up(
          "the scenario was not played as it is written: " + join(invalid_run->problems, "; "),
          "Fix that until rocelab run plays it, and localize again.");
      return attempt;
    }
    Attempt attempt = search_lists();
    if (!attempt.blames_any() && host_behaviour_.any_shortage()) check_buffer_shortage(attempt);
    MetricList symptoms;
    for (const Symptom& symptom : attempt.explanation.symptoms) symptoms.push_back(symptom.metric);
    if (!attempt.blames_any() && !symptoms.empty() && has_no_yardstick(symptoms))
      return compare_with_other_hosts();
    return attempt;
  }

  /// Returns the first attempt that finds a cause, and that no earlier blame speaks against.
  Attempt search_lists() {
    std::optional<Attempt> best;
    // A shortage of receive buffers wastes packets by itself, so it is checked separately. Waste is
    // judged only with the first list of changes, which restores stated expectations.
    bool with_waste = !host_behaviour_.any_shortage();
    for (auto& [changes, least_severity] : candidate_changes(incident_)) {
      const FixSearch search(runner_, twins_, std::move(changes));
      for (const MetricList& metrics : metric_groups(incident_, std::exchange(with_waste, false))) {
        const MetricList symptoms = severe_symptoms(search, metrics, least_severity);
        if (symptoms.empty()) continue;
        const bool has_blame = best && best->blames_any();
        // Without an assert, each list compares the bench with better devices than the last.
        const bool needs_cause = has_blame && symptoms.front().assertion() != nullptr;
        Attempt attempt = trace_cause(search, symptoms, needs_cause);
        if (!attempt.explanation.causes.empty() && (!has_blame || supersedes(attempt, *best)))
          return attempt;
        // If the expected devices have this symptom too, go on to the next group: it may show one
        // that a device does cause.
        const bool tries_next_group = attempt.expected_devices_too;
        if (!best || attempt.says_more_than(*best)) best = std::move(attempt);
        if (!tries_next_group) break;
      }
    }
    return std::move(best).value_or(Attempt());
  }

  MetricList severe_symptoms(const FixSearch& search, const MetricList& metrics,
                             double least_severity) const {
    MetricList symptoms = search.symptoms_in(bench(), metrics);
    std::erase_if(symptoms, [&](const SymptomMetric& metric) {
      return least_severity > 0 && metric.assertion() == nullptr &&
             metric.severity_of(median_excess(metric, bench(), search.expected())) < least_severity;
    });
    return symptoms;
  }

  /// Whether `later` accounts for each device that `earlier` blamed without a cause. It may find
  /// the cause, or clear the device among better stand-ins. The earlier symptom then came from the
  /// way in which that device meets another's fault.
  bool supersedes(const Attempt& later, const Attempt& earlier) const {
    const Lineup& cleared = later.explanation.substitution.cleared;
    for (std::size_t dut = 0; dut < incident_.duts.size(); ++dut) {
      if (earlier.blames(dut) && !later.blames(dut) && !std::ranges::binary_search(cleared, dut))
        return false;
    }
    return true;
  }

  /// With `needs_cause`, the devices are not played again unless the twins have a fix.
  Attempt trace_cause(const FixSearch& search, const MetricList& symptoms, bool needs_cause) {
    TwinProof proof(search, bench(), symptoms);
    Attempt attempt{.explanation = {.symptoms = proof.symptoms()}};
    Explanation& result = attempt.explanation;
    attempt.expected_devices_too = !proof.has_fix() && proof.expected_devices_show_it();
    const bool is_worth_tracing =
        proof.has_fix() || (!attempt.expected_devices_too && !needs_cause);
    if (is_worth_tracing && !has_no_yardstick(symptoms)) {
      attempt.player = std::make_shared<LineupPlayer>(incident_, make_lineup_, proof.sound_twins());
      result.substitution = substitute(*attempt.player, traceable(symptoms));
    }
    // A twin may only refine what substitution has found.
    const Substitution& substitution = result.substitution;
    if (!substitution.culprits.empty())
      proof.keep_fixes_of([&](std::size_t dut) { return substitution.blames(dut); });
    result.causes = proof.causes(incident_.duts);
    bool is_interaction = proof.is_interaction();
    for (const Culprit& culprit : substitution.culprits) {
      if (substitution.is_latent(culprit) ||
          std::ranges::any_of(culprit.devices,
                              [&](std::size_t dut) { return attempt.blames(dut); }))
        continue;
      const std::size_t blamed = explain_culprit(culprit, search, attempt);
      is_interaction = substitution.culprits.size() == 1 && blamed > 1;
    }
    if (attempt.blames_any())
      result.verdict = is_interaction ? Verdict::interaction : Verdict::fault;
    else
      explain_failure(proof, attempt);
    return attempt;
  }

  /// Looks for the causes of what a culprit does among stand-ins, where the other devices' twins
  /// cannot spoil the proof. Without any, the culprit is blamed only for a clear symptom. Returns
  /// how many devices it has blamed.
  std::size_t explain_culprit(const Culprit& culprit, const FixSearch& whole, Attempt& attempt) {
    LineupPlayer& player = *attempt.player;
    const LineupTrial& trial = culprit.trial;
    const Substitution& substitution = attempt.explanation.substitution;
    const double bench_excess = substitution.bench.value_or(trial).excess;
    const bool is_only = substitution.culprits.size() == 1;
    // A device that is a little slower than its stand-in is not the cause of a far greater symptom.
    if (trial.metric.assertion() == nullptr && !is_only && trial.excess < bench_excess / 8)
      return 0;
    bool twin_shows_it = false;
    // A real host alone plays another scenario than its twin would.
    if (!player.has_real_host(culprit.lineup) || culprit.lineup == player.whole_bench()) {
      TwinSet twins = player.stand_ins();
      std::vector<Change> changes;
      for (const std::size_t dut : culprit.devices) {
        twins[dut] = twins_[dut];
        std::ranges::copy_if(whole.changes(), std::back_inserter(changes),
                             [&](const Change& change) { return change.dut == dut; });
      }
      const TwinProof proof({runner_, twins, changes}, player.runs(culprit.lineup), {trial.metric});
      std::vector<Cause>& causes = attempt.explanation.causes;
      const std::size_t earlier = causes.size();
      for (Cause& cause : proof.causes(incident_.duts)) {
        for (std::size_t& other : cause.together_with) other += earlier;
        causes.push_back(std::move(cause));
      }
      if (proof.has_fix())
        return std::ranges::count_if(culprit.devices,
                                     [&](std::size_t dut) { return attempt.blames(dut); });
      twin_shows_it = proof.twins_show_it();
    }
    // A slight difference from a stand-in may be no more than the twin's error. So may one that is
    // small beside the bench's symptom. To break an assert, either test is enough.
    const bool is_clear = trial.metric.severity_of(trial.excess) >= 1;
    const bool is_major = trial.excess >= bench_excess / 2;
    if (trial.metric.assertion() != nullptr ? !(is_clear || is_major || is_only)
                                            : !(is_clear && is_major))
      return 0;
    const Culprit blamed = source_within(culprit, substitution, player);
    attempt.unexplained.emplace_back(blamed, why_no_trait(blamed, twin_shows_it));
    return blamed.devices.size();
  }

  std::string why_no_trait(const Culprit& culprit, bool twin_shows_it) const {
    if (twin_shows_it)
      return "Its twin has a like symptom, but no few traits were shown to account for it.";
    Words unmeasured;
    for (const std::size_t dut : culprit.devices) {
      for (const Trait trait : assumed_traits(incident_.duts[dut]))
        unmeasured.push_back(name_of(trait));
    }
    if (unmeasured.empty())
      return "A twin with all its traits has no such symptom, so this takes a behaviour that no "
             "trait describes.";
    return fmt::format("No measured trait explains it. It may be one that was not measured: {}.",
                       join(unmeasured, ", "));
  }

  static void explain_failure(const TwinProof& proof, Attempt& attempt) {
    const Substitution& substitution = attempt.explanation.substitution;
    if (attempt.expected_devices_too) {
      attempt.give_up(
          "the expected devices have the symptom too",
          "Check that the scenario can complete and meet its asserts; or probe a device that does, "
          "and give that fingerprint as the bench's expect.baseline.");
    } else if (substitution.culprits.empty() && !substitution.obstacle.empty()) {
      attempt.give_up(
          substitution.obstacle,
          "Mend what kept a trial from being played. Otherwise make the symptom come in "
          "every run, with a longer scenario; or try the hosts on direct cables.");
    } else {
      attempt.give_up(
          proof.twins_match()
              ? "the symptom is slight, and no few traits reliably remove it"
              : "the bench is a little worse than its twins, and a twin may be off by that much",
          "Add an [[assert]] with the bound that you need. A device that breaks it among stand-ins "
          "is then blamed, whatever its twin does.");
    }
  }

  /// The expected twins inherit the bench's shortage of receive buffers, which hides its harm. So
  /// compare the bench with twins that have enough buffers.
  void check_buffer_shortage(Attempt& attempt) {
    const FixSearch search(runner_, plain_twins_, restorations(incident_.duts));
    MetricList symptoms;
    for (const MetricList& metrics : metric_groups(incident_, false)) {
      if (symptoms.empty()) symptoms = search.symptoms_in(bench(), metrics);
    }
    if (symptoms.empty() || has_no_yardstick(symptoms) ||
        !search.symptoms_in(search.expected(), symptoms).empty())
      return;
    attempt = trace_cause(search, symptoms, /*needs_cause=*/false);
    for (auto& [culprit, remark] : attempt.unexplained) {
      if (std::ranges::any_of(culprit.devices,
                              [&](std::size_t dut) { return host_behaviour_.has_shortage(dut); }))
        remark =
            "It ran out of receive buffers, which no trait describes. Have its application post "
            "more of them, or post them sooner, until rocelab run counts no rnr_naks.";
    }
  }

  Attempt compare_with_other_hosts() {
    Attempt attempt{.player = std::make_shared<LineupPlayer>(incident_, make_lineup_, twins_)};
    const Substitution& hosts = attempt.explanation.substitution = compare_hosts(*attempt.player);
    for (const Culprit& culprit : hosts.culprits)
      attempt.unexplained.emplace_back(culprit, why_no_trait(culprit, /*twin_shows_it=*/false));
    const std::string advice =
        "Add an [[assert]] with the goodput or the completion time that you need.";
    // In line, both hosts and the tester's forwarding take their time from each other.
    constexpr double in_line_slowdown = 4;
    const double goodput = SymptomMetric::of_halved_goodput().value_in(bench()(0)).value_or(0);
    const auto is_far_faster = [&](const LineupTrial& trial) {
      return trial.value > in_line_slowdown * goodput;
    };
    if (attempt.blames_any()) {
      attempt.explanation.verdict = Verdict::fault;
    } else if (!hosts.obstacle.empty()) {
      attempt.give_up("nothing says how fast these hosts should be: " + hosts.obstacle, advice);
    } else if (std::ranges::all_of(hosts.trials, is_far_faster)) {
      attempt.give_up("the hosts are far slower together than each is alone", advice);
    }
    return attempt;
  }

  void judge_devices(Attempt& attempt) const {
    using enum DeviceResult::Status;
    Explanation& result = attempt.explanation;
    for (const Role role : all_roles) {
      const std::size_t earlier_count = result.devices.size();
      for (std::size_t index = 0; index < incident_.duts.size(); ++index) {
        const DeviceUnderTest& dut = incident_.duts[index];
        if (dut.id.role != role) continue;
        DeviceResult& one =
            result.devices.emplace_back(DeviceResult{dut.id, undetermined, assumed_traits(dut)});
        // The twins clear a device only if they have all its traits, and explain the whole symptom.
        const bool is_cleared_by_twins = one.assumed.empty() && attempt.unexplained.empty() &&
                                         !result.substitution.blames(index);
        const bool is_cleared =
            is_cleared_by_twins || std::ranges::binary_search(result.substitution.cleared, index);
        if (attempt.blames(index)) {
          one.status = blamed;
        } else if (is_cleared && result.verdict != Verdict::inconclusive) {
          one.status = cleared;
        } else if (!one.assumed.empty()) {
          one.status = assumed;
        }
      }
      // A role for which the bench has no device gets one entry, marked as assumed.
      if (result.devices.size() == earlier_count)
        result.devices.push_back({DeviceId::of(role, ""), assumed});
    }
  }

  const Incident& incident_;
  Scenario scenario_;
  const MakeLineup& make_lineup_;
  HostBehaviour host_behaviour_;
  TwinRunner runner_;
  /// The twins by their traits alone, and with the behaviour that their hosts showed on the bench.
  TwinSet plain_twins_;
  TwinSet twins_;
};

}  // namespace

bool Explanation::is_advice() const {
  return !causes.empty() && misbehaviours.empty() &&
         std::ranges::all_of(
             causes, [](const Cause& cause) { return cause.change.basis == Basis::reference; });
}

bool Explanation::blames(const DeviceId& device, Trait trait) const {
  return std::ranges::any_of(causes, [&](const Cause& cause) {
    return cause.device == device && cause.change.trait == trait;
  });
}

Explanation explain(const Incident& incident, const MakeLineup& make_lineup) {
  return Localizer(incident, make_lineup).localize();
}

}  // namespace rocelab
