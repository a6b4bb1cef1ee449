#include "workflows/diagnosis/substitution.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include <boost/math/distributions/hypergeometric.hpp>

#include "common/interrupt.hpp"

namespace rocelab {
namespace {

constexpr double significance = 0.01;

double fisher_p_value(std::size_t runs, std::size_t ill, std::size_t ill_controls) {
  if (ill <= ill_controls) return 1;
  const boost::math::hypergeometric ill_among_runs(static_cast<unsigned>(ill + ill_controls),
                                                   static_cast<unsigned>(runs),
                                                   static_cast<unsigned>(2 * runs));
  return cdf(complement(ill_among_runs, static_cast<unsigned>(ill - 1)));
}

/// Returns the seed, among `seeds`, whose run has the median value of the metric.
std::size_t median_seed(const SymptomMetric& metric, const Runs& runs,
                        std::vector<std::size_t> seeds) {
  std::ranges::stable_sort(seeds, {},
                           [&](std::size_t seed) { return metric.excess(runs(seed), runs(0)); });
  return seeds[seeds.size() / 2];
}

std::vector<std::size_t> first_seeds(std::size_t count) {
  std::vector<std::size_t> seeds(count);
  std::iota(seeds.begin(), seeds.end(), 0);
  return seeds;
}

Lineup joined(const Lineup& one, const Lineup& other) {
  Lineup both;
  std::ranges::set_union(one, other, std::back_inserter(both));
  return both;
}

Lineup apart_from(const Lineup& lineup, const Lineup& left_out) {
  Lineup rest;
  std::ranges::set_difference(lineup, left_out, std::back_inserter(rest));
  return rest;
}

/// Whether a run shows a symptom that larger lineups showed with the excess `whole`, which is 0 if
/// there are none. Without an assert, it must have half of that excess. With one, it must break the
/// assert, or be so nearly as bad that the other devices only tip it over the bound.
bool is_ill(const SymptomMetric& metric, const RunResult& run, const RunResult& control,
            double whole) {
  // A switch without counters, for example, gives some metrics no value in a sound run.
  if (!metric.value_in(run) && run.outcome != Outcome::incomplete) return false;
  const double excess = metric.excess(run, control);
  if (metric.assertion() == nullptr) return metric.is_worse(run, control) && excess >= whole / 2;
  constexpr double nearly = 0.2;
  return metric.is_out_of_bounds(run) ||
         (whole > nearly && excess >= whole - std::min(whole / 4, nearly));
}

class Substituter {
 public:
  Substituter(LineupPlayer& player, Control control) : player_(player), control_(control) {
    const Incident& incident = player.incident();
    for (const std::size_t dut : player.whole_bench()) {
      if (!incident.network.direct_cable && incident.duts[dut].id.role == Role::network_switch &&
          incident.scenario.play != Play::network_switch)
        shared_switch_ = {dut};
    }
  }

  /// Blames the worst device, replaces it, and goes on while the rest still have a symptom.
  Substitution trace(const MetricList& symptoms) {
    Lineup rest = player_.whole_bench();
    while (!rest.empty()) {
      const std::optional<LineupTrial> ill = worst_symptom(rest, symptoms);
      if (!ill) break;
      if (!result_.bench) result_.bench = ill;
      std::optional<Culprit> culprit = find_culprit(rest, *ill);
      if (!culprit) break;
      rest = apart_from(rest, culprit->devices);
      result_.culprits.push_back(std::move(*culprit));
      // Nothing can be played without a shared switch.
      if (result_.culprits.back().devices == shared_switch_) return std::move(result_);
    }
    if (!result_.obstacle.empty()) return std::move(result_);
    if (result_.culprits.empty())
      result_.obstacle = "the symptom does not come often enough to be told from chance";
    else
      result_.cleared = rest;
    return std::move(result_);
  }

  Substitution compare_each_host() {
    for (const std::size_t dut : player_.whole_bench()) {
      if (!player_.has_real_host({dut})) continue;
      const LineupTrial trial = recorded_trial({dut}, SymptomMetric::of_halved_goodput(), 0);
      if (!trial.symptom)
        result_.obstacle = trial.obstacle;
      else if (*trial.symptom)
        result_.culprits.push_back({{dut}, joined({dut}, shared_switch_), trial});
      else
        result_.cleared.push_back(dut);
    }
    return std::move(result_);
  }

 private:
  /// Returns how many clean runs show that a lineup lacks the symptom. They are so many that the
  /// whole bench would have had under a 2% chance of them.
  std::size_t clean_runs_needed(const SymptomMetric& metric, const RunResult& control) const {
    constexpr std::size_t fewest = 3;
    const std::vector<RunResult>& bench = player_.incident().bench_runs;
    const auto ill = std::ranges::count_if(
        bench, [&](const RunResult& run) { return is_ill(metric, run, control, 0); });
    if (ill == 0 || ill == std::ssize(bench)) return fewest;
    const double clean_share = 1 - static_cast<double>(ill) / static_cast<double>(bench.size());
    return std::max(fewest,
                    static_cast<std::size_t>(std::ceil(std::log(0.02) / std::log(clean_share))));
  }

  /// Adds runs to both sides until the test decides, or there have been too many.
  void run_trial(const Lineup& lineup, double whole, LineupTrial& trial) {
    const SymptomMetric& metric = trial.metric;
    // Each real lineup has a control of its own, so their excesses cannot be compared.
    if (metric.assertion() != nullptr && player_.has_real_host(lineup)) whole = 0;
    const Runs runs = player_.runs(lineup);
    const Runs controls = player_.runs(lineup, trial.control);
    const RunResult& control =
        controls(median_seed(metric, controls, first_seeds(seeds_per_comparison)));
    const std::size_t most_runs = metric.is_rare() && !player_.has_real_host(lineup) ? 60 : 15;
    const std::size_t clean_runs = std::min(clean_runs_needed(metric, control), most_runs);
    std::vector<std::size_t> ill_seeds;
    while (!trial.symptom && trial.runs < most_runs) {
      const std::size_t seed = trial.runs++;
      if (is_ill(metric, runs(seed), control, whole)) ill_seeds.push_back(seed);
      trial.ill_runs = ill_seeds.size();
      trial.ill_control_runs += is_ill(metric, controls(seed), control, whole) ? 1 : 0;
      trial.p_value = fisher_p_value(trial.runs, trial.ill_runs, trial.ill_control_runs);
      // A symptom that the bench has on most runs is not there if under a third have it.
      const bool is_clean = metric.is_rare() ? ill_seeds.empty() : 3 * trial.ill_runs < trial.runs;
      if (trial.p_value <= significance)
        trial.symptom = true;
      else if (is_clean && trial.runs >= clean_runs)
        trial.symptom = false;
    }
    trial.typical_seed =
        median_seed(metric, runs, trial.symptom == true ? ill_seeds : first_seeds(trial.runs));
    trial.value = metric.value_in(runs(trial.typical_seed));
    trial.control_value = metric.value_in(control);
    trial.excess = metric.excess(runs(trial.typical_seed), control);
    if (trial.symptom) return;
    trial.obstacle = fmt::format("it came in {} of {} runs, and in {} of the control's",
                                 trial.ill_runs, trial.runs, trial.ill_control_runs);
  }

  LineupTrial trial_of(const Lineup& devices, const SymptomMetric& metric, double whole,
                       Control control) {
    LineupTrial trial{.devices = player_.ids_of(devices), .metric = metric, .control = control};
    try {
      run_trial(joined(devices, shared_switch_), whole, trial);
    } catch (const Error& why) {
      if (is_interrupted()) throw;
      trial.obstacle = why.what();
    }
    return trial;
  }

  /// Makes a trial, and lists it unless these devices are already listed with the symptom.
  LineupTrial recorded_trial(const Lineup& devices, const SymptomMetric& metric, double whole) {
    LineupTrial trial = trial_of(devices, metric, whole, control_);
    const auto listed = std::ranges::find(result_.trials, trial.devices, &LineupTrial::devices);
    if (listed == result_.trials.end())
      result_.trials.push_back(trial);
    else if (listed->symptom != true)
      *listed = trial;
    return trial;
  }

  void note_obstacle(const LineupTrial& trial) {
    result_.obstacle =
        fmt::format("the trial of {} was undecided: {}", titles_of(trial.devices), trial.obstacle);
  }

  std::optional<LineupTrial> worst_symptom(const Lineup& devices, const MetricList& symptoms) {
    const auto severity = [](const LineupTrial& trial) {
      return trial.metric.severity_of(trial.excess);
    };
    std::optional<LineupTrial> worst;
    for (const SymptomMetric& metric : symptoms) {
      LineupTrial trial = trial_of(devices, metric, /*whole=*/0, control_);
      if (!trial.symptom) note_obstacle(trial);
      if (trial.symptom == true && (!worst || severity(trial) > severity(*worst)))
        worst = std::move(trial);
    }
    if (worst) result_.obstacle.clear();
    return worst;
  }

  /// On real hosts, a shared switch is in every run. It is cleared only by a host that has no
  /// symptom through it.
  bool may_be_the_path(const Culprit& culprit) {
    if (player_.incident().network.direct_cable || !shared_switch_.empty() ||
        !player_.has_real_host(culprit.devices) ||
        std::ranges::count(result_.trials, std::optional(false), &LineupTrial::symptom) > 0)
      return false;
    const SymptomMetric& metric = culprit.trial.metric;
    return trial_of(culprit.devices, metric, culprit.trial.excess, Control::other_host).symptom !=
           true;
  }

  std::optional<Culprit> find_culprit(const Lineup& suspects, const LineupTrial& ill) {
    const auto culprit_of = [&](const Lineup& devices, const LineupTrial& trial) {
      return Culprit{devices, joined(devices, shared_switch_), trial};
    };
    // The switch comes first, since each other device is tried behind it.
    if (!shared_switch_.empty()) {
      const LineupTrial trial = recorded_trial(shared_switch_, ill.metric, ill.excess);
      if (trial.symptom == true) return culprit_of(shared_switch_, trial);
      if (!trial.symptom) note_obstacle(trial);
    }
    const Lineup others = apart_from(suspects, shared_switch_);
    if (!result_.obstacle.empty()) return {};

    std::optional<Culprit> worst;
    for (const std::size_t dut : others) {
      const LineupTrial trial = recorded_trial({dut}, ill.metric, ill.excess);
      if (!trial.symptom) note_obstacle(trial);
      if (trial.symptom == true && (!worst || trial.excess > worst->trial.excess))
        worst = culprit_of({dut}, trial);
    }
    if (worst && may_be_the_path(*worst)) {
      result_.obstacle =
          "no host was free of the symptom, so the shared switch or its other traffic may bring it";
      return {};
    }
    if (worst) result_.obstacle.clear();
    if (worst || !result_.obstacle.empty()) return worst;

    // No device has it alone. Leave out each device without which the others still have it.
    Culprit group = culprit_of(others, ill);
    for (const std::size_t dut : others) {
      if (group.devices.size() <= 2) break;
      const Lineup fewer = without(group.devices, dut);
      const LineupTrial trial = recorded_trial(fewer, ill.metric, ill.excess);
      if (trial.symptom == true) group = culprit_of(fewer, trial);
    }
    return group;
  }

  LineupPlayer& player_;
  Control control_;
  /// The bench's switch if the bench is in place, since it is then on the path of every run.
  Lineup shared_switch_;
  Substitution result_;
};

}  // namespace

bool Substitution::blames(std::size_t dut) const {
  return std::ranges::any_of(culprits, [&](const Culprit& culprit) {
    return std::ranges::binary_search(culprit.devices, dut);
  });
}

bool Substitution::is_latent(const Culprit& culprit) const {
  if (!bench || !bench->value) return false;
  // Real lineups have controls of their own, and their excesses cannot be compared with the
  // bench's.
  const auto beyond_bench = [&](const Culprit& one) {
    const bool is_comparable = one.trial.metric.name() == bench->metric.name() &&
                               one.trial.control_value == bench->control_value;
    return is_comparable ? one.trial.excess - bench->excess : std::nan("");
  };
  return beyond_bench(culprit) > std::log(1.5) &&
         std::ranges::any_of(culprits, [&](const Culprit& other) {
           return std::abs(beyond_bench(other)) < bench->excess / 4;
         });
}

Substitution substitute(LineupPlayer& player, const MetricList& symptoms) {
  return Substituter(player, Control::stand_ins).trace(symptoms);
}

Culprit source_within(const Culprit& group, const Substitution& substitution,
                      const LineupPlayer& player) {
  if (group.devices.size() == 1 || player.has_real_host(group.devices)) return group;
  std::vector<Culprit> worse_alone;
  for (const std::size_t dut : group.devices) {
    const auto alone =
        std::ranges::find(substitution.trials, player.ids_of({dut}), &LineupTrial::devices);
    if (alone != substitution.trials.end() && alone->metric.severity_of(alone->excess) >= 1)
      worse_alone.push_back(
          {{dut}, joined({dut}, apart_from(group.lineup, group.devices)), *alone});
  }
  return worse_alone.size() == 1 ? worse_alone.front() : group;
}

Substitution compare_hosts(LineupPlayer& player) {
  return Substituter(player, Control::other_host).compare_each_host();
}

}  // namespace rocelab
