#pragma once

#include "workflows/diagnosis/twin_runner.hpp"

namespace rocelab {

/// A subset of a list of changes, as ascending indices.
using Subset = std::vector<std::size_t>;

/// Returns the run for a seed, given by its index from 0.
using Runs = std::function<const RunResult&(std::size_t seed)>;

/// Whether `holds` is true for most of the first `seeds_per_comparison` seeds, which are those that
/// both the bench and the twins run. It stops as soon as that is known.
bool on_most_seeds(const std::function<bool(std::size_t seed)>& holds);
/// The median, over those same seeds, of how much worse `runs` is than `others`, as a log ratio
/// (SymptomMetric::excess).
double median_excess(const SymptomMetric& metric, const Runs& runs, const Runs& others);

/// Searches for a fix: a smallest set of trait changes that removes the symptoms from the twins.
///
/// The twins with all the changes applied are the "expected" devices, which define healthy
/// behaviour. Subsets are tried in order of size. Runs are always compared on the same seeds, so
/// that a difference is due to the change rather than to chance.
class FixSearch {
 public:
  static constexpr std::size_t max_fix_size = 3;

  /// `runner` must outlive the search.
  FixSearch(TwinRunner& runner, TwinSet twins, std::vector<Change> changes)
      : runner_(runner), twins_(std::move(twins)), changes_(std::move(changes)) {}

  const std::vector<Change>& changes() const { return changes_; }
  /// The twins with these changes applied, and their runs.
  TwinSet twins_with(const Subset& subset) const;
  Runs with(const Subset& subset) const;
  /// The runs with every change applied, except those for which `is_skipped` is true.
  Runs with_all_but(const std::function<bool(const Change&)>& is_skipped) const;
  /// The runs with every change applied.
  Runs expected() const;

  /// A rare symptom is one that counts even if a single seed shows it. This adds seeds until the
  /// twins show it so often that its absence after a change is significant. Returns false if they
  /// never do.
  bool add_seeds_for(const SymptomMetric& metric);
  /// The number of seeds on which a rare symptom shows.
  std::size_t count_affected(const SymptomMetric& metric, const Runs& runs) const;
  /// The metric's median over the runs, or its worst value for a rare symptom.
  std::optional<double> value_of(const SymptomMetric& metric, const Runs& runs) const;

  /// The metrics that are bad on enough of the runs to count as symptoms.
  MetricList symptoms_in(const Runs& runs, const MetricList& metrics) const;

  /// The smallest sets of changes that remove all the symptoms, and in which every change
  /// contributes. Empty if no set of at most `max_fix_size` changes does.
  std::vector<Subset> smallest_fixes(const MetricList& symptoms) const;

 private:
  bool shows_symptom(const SymptomMetric& metric, const RunResult& run, std::size_t seed) const;
  bool fixes_every_seed(const Subset& subset, const MetricList& symptoms) const;
  bool removes_symptoms(const Subset& subset, const MetricList& symptoms) const;
  bool contributes(std::size_t change, const Subset& subset, const MetricList& symptoms) const;

  TwinRunner& runner_;
  TwinSet twins_;
  std::vector<Change> changes_;
  /// How many seeds a rare symptom is judged on. `add_seeds_for` raises it.
  std::size_t seed_count_ = seeds_per_comparison;
};

/// `subset` with one change removed.
Subset without(Subset subset, std::size_t change);

}  // namespace rocelab
