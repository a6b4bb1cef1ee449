#include "diagnosis/explanation.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "diagnosis/cure.hpp"
#include "diagnosis/habits.hpp"

namespace rocelab {
namespace {

/// Of each patient that has a part in a flow: the mean goodput of its QPs.
std::map<std::size_t, double> goodputs_of(const Incident& incident, Role role) {
  std::map<std::size_t, double> goodputs;
  for (std::size_t index = 0; index < incident.patients.size(); ++index) {
    std::vector<double> rates;
    for (const RunResult& run : incident.seen) {
      for (const QpResult& qp : run.qps) {
        if (incident.patient_in(qp, role) == index)
          rates.push_back(
              static_cast<double>(qp.steady_goodput.value_or(qp.goodput).bits_per_second));
      }
    }
    for (const double rate : rates) goodputs[index] += rate / static_cast<double>(rates.size());
  }
  return goodputs;
}

/// The lists of changes to try, best founded first. Each later one keeps the restorations.
std::vector<std::vector<Change>> yardsticks(const Incident& incident) {
  std::vector<std::vector<Change>> all{restorations(incident.patients)};
  const auto add = [&](std::vector<Change> more) {
    if (more.empty()) return;
    more.insert(more.begin(), all.front().begin(), all.front().end());
    all.push_back(std::move(more));
  };
  for (const Role role : {Role::sender, Role::receiver}) {
    const std::map<std::size_t, double> goodputs = goodputs_of(incident, role);
    if (goodputs.empty()) continue;
    const auto [worse, better] =
        std::ranges::minmax_element(goodputs, {}, [](const auto& entry) { return entry.second; });
    if (worse->second < 0.9 * better->second)
      add(swaps(incident.patients, worse->first, better->first));
  }
  add(advice(incident.patients));
  return all;
}

/// The flows whose DSCP the switch keeps lossless, if no event can be what loses their packets.
std::vector<std::size_t> lossless_flows(const Incident& incident) {
  std::vector<std::size_t> flows;
  const Scenario& scenario = incident.scenario;
  for (const Patient& patient : incident.patients) {
    if (patient.id.role != Role::network_switch || !scenario.events.empty()) continue;
    const auto lossless = twin_of(patient).at<Dscps>(Trait::switch_lossless_dscp);
    for (std::size_t flow = 0; flow < scenario.flows.size(); ++flow) {
      if (lossless.has(scenario.flows[flow].dscp.value_or(default_traffic_class >> 2)))
        flows.push_back(flow);
    }
  }
  return flows;
}

/// The kinds of symptom to look for, the plainest first. Waste is a symptom only against what is
/// expected of the devices: nearly every real device would differ in it from the reference.
std::vector<std::vector<Gauge>> kinds_of_symptom(const Incident& incident, bool with_waste) {
  const Scenario& scenario = incident.scenario;
  const bool is_captured = !incident.gauges.empty();
  std::vector<std::vector<Gauge>> kinds =
      is_captured ? incident.gauges
                  : std::vector(1, Gauge::all_of(scenario, incident.seen.front()));
  kinds.push_back({Gauge::of_lossless_drops(lossless_flows(incident))});
  kinds.push_back({Gauge::of_failed_qps(scenario)});
  if (is_captured) return kinds;
  if (scenario.assertions.empty()) {
    kinds.push_back(Gauge::of_each_flow(scenario));
    if (with_waste) kinds.push_back(Gauge::of_waste());
  }
  for (std::size_t index = 0; index < scenario.assertions.size(); ++index)
    kinds.push_back({kinds.front()[index].on_any_seed()});
  return kinds;
}

/// PFC exists to stop drops in a lossless class. A change that only keeps the switch from pausing
/// hides that PFC fails, so it is no cause if another stops the drops while the switch still
/// pauses.
void keep_those_that_test_pfc(const CureSearch& search, std::vector<Subset>& cures) {
  const auto still_pauses = [&](const Subset& cure) {
    return search.value_of(Gauge::of_count("switch_pauses"), search.with(cure)) > 0;
  };
  if (std::ranges::any_of(cures, still_pauses)) std::erase_if(cures, std::not_fn(still_pauses));
}

class Inquiry {
 public:
  Inquiry(const Incident& incident, const MakeTwins& make_twins)
      : incident_(incident),
        scenario_(for_twins(incident.scenario, incident.seen.front(), incident.live)),
        make_twins_(make_twins),
        habits_(incident),
        replay_(scenario_, habits_.taught_to(make_twins), incident.first_seed) {
    for (const Patient& patient : incident.patients) twins_.push_back(twin_of(patient));
  }

  Explanation conclude() {
    const auto unsound = std::ranges::find_if(incident_.seen, [](const RunResult& run) {
      return run.outcome == Outcome::invalid || run.outcome == Outcome::not_met;
    });
    if (unsound != incident_.seen.end()) {
      doubt("the scenario was not played as it is written: " + join(unsound->problems, "; "),
            "Mend that until rocelab run plays it, and localize again.");
    } else {
      // A shortage of buffers wastes packets by itself, and is weighed below.
      bool with_waste = !habits_.any_shortage();
      for (std::vector<Change>& changes : yardsticks(incident_)) {
        if (settles({replay_, twins_, std::move(changes)}, std::exchange(with_waste, false))) break;
      }
      if (found_.causes.empty() && habits_.any_shortage()) weigh_shortage();
    }
    judge_devices();
    found_.twin_runs += replay_.played();
    return std::move(found_);
  }

 private:
  Runs bench() const {
    return [this](std::size_t pair) -> const RunResult& { return incident_.seen.at(pair); };
  }

  void doubt(std::string why, std::string next) {
    found_.verdict = Verdict::inconclusive;
    found_.doubt = std::move(why);
    found_.next = std::move(next);
  }

  /// How the search for one kind of symptom's cause ends.
  enum class Ending : std::uint8_t { settled, no_cure, expected_devices_too };

  /// Returns whether no other yardstick need be tried.
  bool settles(const CureSearch& search, bool with_waste) {
    std::optional<Explanation> plainest;
    for (const std::vector<Gauge>& gauges : kinds_of_symptom(incident_, with_waste)) {
      const std::vector<Gauge> on_bench = search.ill_in(bench(), gauges);
      if (on_bench.empty()) continue;
      const Ending ending = trace_cause(search, on_bench);
      if (ending == Ending::settled && (!plainest || !found_.causes.empty())) return true;
      if (!plainest) plainest = found_;
      // A symptom that no device causes may hide another that one does.
      if (ending != Ending::expected_devices_too) break;
    }
    if (plainest) found_ = std::move(*plainest);
    return false;
  }

  Ending trace_cause(const CureSearch& paired, const std::vector<Gauge>& on_bench) {
    CureSearch search = paired;
    const bool is_rare = on_bench.front().quorum() == Gauge::Quorum::any_seed;
    const bool shows_enough = !is_rare || search.add_seeds_for(on_bench.front());
    const Runs twins = search.with({});
    note_symptoms(on_bench, paired, search, twins);

    // Twins that are only somewhat ill would lend their own causes to another disease.
    const auto is_mirrored = [&](const Gauge& gauge) {
      if (is_rare) return shows_enough;
      const double whole = std::abs(median_excess(gauge, bench(), search.expected()));
      return std::abs(median_excess(gauge, bench(), twins)) <= std::max(0.1, whole / 3);
    };
    const std::vector<Gauge> symptoms = search.ill_in(twins, on_bench);
    if (symptoms.empty() || !std::ranges::all_of(on_bench, is_mirrored)) {
      doubt(symptoms.empty() ? "the twins do not show the symptom"
                             : "the twins do not show the symptom as the bench does",
            what_twins_lack(twins(0)));
      return Ending::settled;
    }

    // Where the expected devices are ill on some seeds too, a cure of all seeds would be luck.
    const bool expected_too = !search.ill_in(search.expected(), symptoms).empty();
    std::vector<Subset> cures;
    if (!is_rare || !expected_too) cures = search.smallest_cures(symptoms);
    if (symptoms.front().name() == Gauge::lossless_drops) keep_those_that_test_pfc(search, cures);
    if (!cures.empty()) {
      blame(search, cures, symptoms);
      return Ending::settled;
    }
    if (expected_too) {
      doubt("the expected devices have the symptom too",
            "Check that the scenario can complete and meet its asserts; or probe a device that "
            "does, and give that fingerprint as the bench's expect.baseline.");
      return Ending::expected_devices_too;
    }
    doubt(fmt::format("the expected devices are free of the symptom, but no {} traits or fewer "
                      "surely remove it",
                      CureSearch::largest_set),
          "Make the symptom plainer, with a longer scenario or an assert well clear of both "
          "sides; or mend the largest deviations, and localize again.");
    return Ending::no_cure;
  }

  /// The expected devices share the bench's shortage of buffers, which hides the harm that it does.
  void weigh_shortage() {
    Replay supplied(scenario_, make_twins_, incident_.first_seed);
    const CureSearch search(supplied, twins_, restorations(incident_.patients));
    std::vector<Gauge> on_bench;
    for (const std::vector<Gauge>& gauges : kinds_of_symptom(incident_, false)) {
      if (on_bench.empty()) on_bench = search.ill_in(bench(), gauges);
    }
    if (!on_bench.empty() && search.ill_in(search.expected(), on_bench).empty()) {
      note_symptoms(on_bench, search, search, CureSearch(replay_, twins_, {}).with({}));
      doubt("the receiver ran out of receive buffers, and no trait describes that",
            "Have its application post more receive buffers, or post them sooner, until rocelab "
            "run counts no rnr_naks; then localize again.");
    }
    found_.twin_runs = supplied.played();
  }

  /// `paired` has the bench's seeds, and `search` may have more.
  void note_symptoms(const std::vector<Gauge>& gauges, const CureSearch& paired,
                     const CureSearch& search, const Runs& twins) {
    found_ = {};
    for (const Gauge& gauge : gauges) {
      Symptom& symptom = found_.symptoms.emplace_back(
          Symptom{gauge, paired.value_of(gauge, bench()), search.value_of(gauge, twins),
                  search.value_of(gauge, search.expected())});
      if (gauge.quorum() == Gauge::Quorum::any_seed)
        symptom.ill_seeds = paired.count_ill(gauge, bench());
    }
  }

  std::string what_twins_lack(const RunResult& twins) const {
    Words unmeasured;
    for (const Patient& patient : incident_.patients) {
      for (const Trait trait : assumed_traits(patient)) unmeasured.push_back(name_of(trait));
    }
    Words differences;
    for (const auto& [name, member] : traffic_fields()) {
      const auto [least, most] =
          std::minmax(incident_.seen.front().totals.*member, twins.totals.*member);
      if (most > 2 * least)
        differences.push_back(fmt::format(
            "{} {} against {}", name, incident_.seen.front().totals.*member, twins.totals.*member));
    }
    const std::string clue =
        differences.empty()
            ? ""
            : fmt::format(" The bench differs from its twins in: {}.", join(differences, ", "));
    if (!unmeasured.empty())
      return fmt::format(
          "Measure what the twins had to assume: {}. The reason beside each says what that "
          "takes.{}",
          join(unmeasured, ", "), clue);
    return "The cause is a behaviour that no trait describes. Play the scenario against each "
           "device alone, with the tester in the other role and --tap, and compare the frames with "
           "a reference device's." +
           clue;
  }

  void blame(const CureSearch& search, const std::vector<Subset>& cures,
             const std::vector<Gauge>& symptoms) {
    std::set<std::size_t> blamed;
    for (const Subset& cure : cures) blamed.insert(cure.begin(), cure.end());
    std::set<std::size_t> culprits;
    for (const std::size_t index : blamed) {
      const Change& change = search.changes()[index];
      culprits.insert(change.patient);
      const Subset& cure = *std::ranges::find_if(
          cures, [&](const Subset& one) { return std::ranges::count(one, index) > 0; });
      const Subset rest = without(cure, index);
      Cause& cause =
          found_.causes.emplace_back(Cause{incident_.patients[change.patient].id, change});
      for (const std::size_t other : rest)
        cause.together_with.push_back(std::distance(blamed.begin(), blamed.find(other)));
      for (const Gauge& gauge : symptoms)
        cause.gains.push_back({gauge, search.value_of(gauge, search.with(rest)),
                               search.value_of(gauge, search.with(cure))});
    }
    const auto is_harmless_alone = [&](std::size_t patient) {
      const auto own = [&](const Change& change) { return change.patient == patient; };
      return search.ill_in(search.with_all_but(own), symptoms).empty();
    };
    const bool interaction =
        culprits.size() > 1 && std::ranges::all_of(culprits, is_harmless_alone);
    found_.verdict = interaction ? Verdict::interaction : Verdict::fault;
  }

  void judge_devices() {
    using enum Acquittal::Status;
    for (const Role role : all_roles) {
      const std::size_t before = found_.devices.size();
      for (const Patient& patient : incident_.patients) {
        if (patient.id.role != role) continue;
        Acquittal& one =
            found_.devices.emplace_back(Acquittal{patient.id, open, assumed_traits(patient)});
        if (std::ranges::count(found_.causes, patient.id, &Cause::device) > 0) {
          one.status = blamed;
        } else if (!one.assumed.empty()) {
          one.status = assumed;
        } else if (found_.verdict != Verdict::inconclusive) {
          one.status = cleared;
        }
      }
      if (found_.devices.size() == before)
        found_.devices.push_back({DeviceId::of(role, ""), assumed});
    }
  }

  const Incident& incident_;
  Scenario scenario_;
  const MakeTwins& make_twins_;
  Habits habits_;
  Replay replay_;
  Cast twins_;
  Explanation found_;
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
  return Inquiry(incident, make_twins).conclude();
}

}  // namespace rocelab
