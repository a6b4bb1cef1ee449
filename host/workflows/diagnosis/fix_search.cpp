#include "workflows/diagnosis/fix_search.hpp"

#include <algorithm>

#include "common/quantiles.hpp"

namespace rocelab {
namespace {

template <typename Number, typename ValueOf>
Number median_of_seeds(ValueOf of_seed) {
  std::array<Number, seeds_per_comparison> values;
  for (std::size_t seed = 0; seed < seeds_per_comparison; ++seed) values[seed] = of_seed(seed);
  return median(values);
}

/// All subsets that extend one of `subsets` by a change with a higher index.
std::vector<Subset> extended(const std::vector<Subset>& subsets, std::size_t change_count) {
  std::vector<Subset> larger;
  for (const Subset& subset : subsets) {
    for (std::size_t next = subset.empty() ? 0 : subset.back() + 1; next < change_count; ++next)
      larger.emplace_back(subset).push_back(next);
  }
  return larger;
}

/// Whether two runs had identical results, to the picosecond.
bool is_same(const RunResult& one, const RunResult& other) {
  const auto same_qp = [](const QpResult& a, const QpResult& b) {
    return a.completion == b.completion && a.steady_goodput == b.steady_goodput &&
           std::ranges::all_of(traffic_fields(), [&](const TrafficField& field) {
             return a.*field.member == b.*field.member;
           });
  };
  return one.elapsed == other.elapsed && one.totals.latency == other.totals.latency &&
         std::ranges::equal(one.qps, other.qps, same_qp);
}

}  // namespace

bool on_most_seeds(const std::function<bool(std::size_t)>& holds) {
  constexpr std::size_t majority = seeds_per_comparison / 2 + 1;
  // The number of seeds on which it is false, and on which it is true.
  std::array<std::size_t, 2> votes{};
  for (std::size_t seed = 0; votes[0] < majority && votes[1] < majority; ++seed)
    ++votes[holds(seed) ? 1 : 0];
  return votes[1] == majority;
}

double median_excess(const SymptomMetric& metric, const Runs& runs, const Runs& others) {
  return median_of_seeds<double>(
      [&](std::size_t seed) { return metric.excess(runs(seed), others(seed)); });
}

Subset without(Subset subset, std::size_t change) {
  std::erase(subset, change);
  return subset;
}

TwinSet FixSearch::twins_with(const Subset& subset) const {
  std::vector<Change> chosen;
  chosen.reserve(subset.size());
  for (const std::size_t change : subset) chosen.push_back(changes_[change]);
  return with_changes(twins_, chosen);
}

Runs FixSearch::with(const Subset& subset) const {
  return [&runner = runner_, twins = twins_with(subset)](std::size_t seed) -> const RunResult& {
    return runner.run(twins, seed);
  };
}

Runs FixSearch::with_all_but(const std::function<bool(const Change&)>& is_skipped) const {
  Subset subset;
  for (std::size_t change = 0; change < changes_.size(); ++change) {
    if (!is_skipped(changes_[change])) subset.push_back(change);
  }
  return with(subset);
}

Runs FixSearch::expected() const {
  return with_all_but([](const Change& /*change*/) { return false; });
}

std::size_t FixSearch::count_affected(const SymptomMetric& metric, const Runs& runs) const {
  std::size_t count = 0;
  for (std::size_t seed = 0; seed < seed_count_; ++seed)
    count += metric.is_out_of_bounds(runs(seed)) ? 1 : 0;
  return count;
}

// Seeds are added until six of them show the symptom. If n seeds show it, a change that merely
// reshuffles the random draws clears them all with a probability of about e^-n, which is 0.25% for
// n = 6. It is also enough if all of the first five seeds show it, since it is then not rare.
bool FixSearch::add_seeds_for(const SymptomMetric& metric) {
  constexpr std::size_t max_seeds = 60;
  constexpr std::size_t min_affected = 6;
  const Runs twins = with({});
  const auto is_enough = [&] {
    return count_affected(metric, twins) >= std::min(min_affected, seed_count_);
  };
  // More seeds cannot help if the twins behave the same on every seed.
  if (count_affected(metric, twins) == 0 && is_same(twins(0), twins(1)) &&
      is_same(twins(0), twins(2)))
    return false;
  while (!is_enough() && seed_count_ < max_seeds) seed_count_ += seeds_per_comparison;
  return is_enough();
}

std::optional<double> FixSearch::value_of(const SymptomMetric& metric, const Runs& runs) const {
  if (!metric.is_rare())
    return median_of_seeds<std::optional<double>>(
        [&](std::size_t seed) { return metric.value_in(runs(seed)); });
  std::size_t worst = 0;
  for (std::size_t seed = 1; seed < seed_count_; ++seed)
    worst = metric.excess(runs(seed), runs(worst)) > 0 ? seed : worst;
  return metric.value_in(runs(worst));
}

/// Whether `run` violates the metric's bounds. For a metric without bounds: whether `run` is worse
/// than the expected devices on the same seed, or on every seed if the metric's quorum asks for
/// that.
bool FixSearch::shows_symptom(const SymptomMetric& metric, const RunResult& run,
                              std::size_t seed) const {
  if (metric.assertion() != nullptr) return metric.is_out_of_bounds(run);
  const Runs healthy = expected();
  const std::size_t compared_seeds =
      metric.quorum() == SymptomMetric::Quorum::most_seeds_beyond_spread ? seeds_per_comparison : 1;
  for (std::size_t other = 0; other < compared_seeds; ++other) {
    if (!metric.is_worse(run, healthy((seed + other) % seeds_per_comparison))) return false;
  }
  return true;
}

MetricList FixSearch::symptoms_in(const Runs& runs, const MetricList& metrics) const {
  MetricList symptoms;
  std::ranges::copy_if(metrics, std::back_inserter(symptoms), [&](const SymptomMetric& metric) {
    if (metric.is_rare()) return count_affected(metric, runs) > 0;
    return on_most_seeds([&](std::size_t seed) { return shows_symptom(metric, runs(seed), seed); });
  });
  return symptoms;
}

/// Whether no seed shows a symptom once `subset` is applied. The seeds that showed one before are
/// tried first, since most changes fail on them.
bool FixSearch::fixes_every_seed(const Subset& subset, const MetricList& symptoms) const {
  const auto shows_on = [&](const Runs& runs, std::size_t seed) {
    return std::ranges::any_of(
        symptoms, [&](const SymptomMetric& metric) { return metric.is_out_of_bounds(runs(seed)); });
  };
  const Runs before = with({});
  const Runs after = with(subset);
  for (const bool was_affected : {true, false}) {
    for (std::size_t seed = 0; seed < seed_count_; ++seed) {
      if (shows_on(before, seed) == was_affected && shows_on(after, seed)) return false;
    }
  }
  return true;
}

bool FixSearch::removes_symptoms(const Subset& subset, const MetricList& symptoms) const {
  if (symptoms.front().is_rare()) return fixes_every_seed(subset, symptoms);
  const Runs runs = with(subset);
  const auto persists = [&](std::size_t seed) {
    return std::ranges::any_of(
        symptoms, [&](const SymptomMetric& one) { return shows_symptom(one, runs(seed), seed); });
  };
  // A shortcut that saves runs: reject the subset if the first seed still shows a symptom, and is
  // the same without one of the changes. Most changes have no effect on a given scenario.
  const auto has_no_effect = [&](std::size_t change) {
    return is_same(runs(0), with(without(subset, change))(0));
  };
  if (persists(0) && std::ranges::any_of(subset, has_no_effect)) return false;
  return !on_most_seeds(persists);
}

/// Whether a change improves a symptom clearly, on all seeds but at most one. Merely crossing the
/// threshold proves nothing, since noise or a negligible effect can do that.
bool FixSearch::contributes(std::size_t change, const Subset& subset,
                            const MetricList& symptoms) const {
  const Runs fixed = with(subset);
  const Runs unfixed = with(without(subset, change));
  return std::ranges::any_of(symptoms, [&](const SymptomMetric& metric) {
    // For a rare symptom, leaving the change out must bring it back on at least three seeds.
    if (metric.is_rare()) return count_affected(metric, unfixed) >= 3;
    // The change must gain a quarter of what the whole fix gains, or 4% if that is less. Gains are
    // log ratios, so 0.04 is about 4%.
    const double min_gain = std::clamp(median_excess(metric, with({}), fixed) / 4, 0.0, 0.04);
    std::size_t improved_seeds = 0;
    for (std::size_t seed = 0; seed < seeds_per_comparison; ++seed)
      improved_seeds += metric.excess(unfixed(seed), fixed(seed)) > min_gain ? 1 : 0;
    return improved_seeds + 1 >= seeds_per_comparison;
  });
}

std::vector<Subset> FixSearch::smallest_fixes(const MetricList& symptoms) const {
  // Ten changes make 120 triples. With more changes, only singles and pairs are tried.
  constexpr std::size_t max_triples = 120;
  std::vector<Subset> subsets{{}};
  for (std::size_t size = 1; size <= max_fix_size; ++size) {
    subsets = extended(subsets, changes_.size());
    if (size == max_fix_size && subsets.size() > max_triples) break;
    std::vector<Subset> found;
    std::ranges::copy_if(subsets, std::back_inserter(found),
                         [&](const Subset& subset) { return removes_symptoms(subset, symptoms); });
    if (found.empty()) continue;
    // Keep only the fixes in which every change contributes. Stop at this size even if none is
    // left: a larger set would only add irrelevant changes to a doubtful fix.
    std::erase_if(found, [&](const Subset& subset) {
      return !std::ranges::all_of(
          subset, [&](std::size_t change) { return contributes(change, subset, symptoms); });
    });
    return found;
  }
  return {};
}

}  // namespace rocelab
