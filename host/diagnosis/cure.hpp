#pragma once

#include "diagnosis/replay.hpp"

namespace rocelab {

/// Some of a list of changes, by their places in it, ascending.
using Subset = std::vector<std::size_t>;

/// The run of each paired seed.
using Runs = std::function<const RunResult&(std::size_t pair)>;

/// Whether a test of a pair holds for most of the paired seeds. It stops once that is known.
bool mostly(const std::function<bool(std::size_t pair)>& holds);
double median_excess(const Gauge& gauge, const Runs& runs, const Runs& others);

/// Finds which changes to twins remove their symptoms. What is expected is the twins with them all.
class CureSearch {
 public:
  static constexpr std::size_t largest_set = 3;

  /// `replay` must outlive it.
  CureSearch(Replay& replay, Cast twins, std::vector<Change> changes)
      : replay_(replay), twins_(std::move(twins)), changes_(std::move(changes)) {}

  const std::vector<Change>& changes() const { return changes_; }
  Runs with(const Subset& subset) const;
  /// Every change but those of which `kept` holds.
  Runs with_all_but(const std::function<bool(const Change&)>& kept) const;
  Runs expected() const;

  /// For a symptom that any seed may show: adds seeds until the twins show it often enough for its
  /// absence to mean something. Returns whether they do.
  bool add_seeds_for(const Gauge& gauge);
  /// On how many of the seeds such a symptom shows.
  std::size_t count_ill(const Gauge& gauge, const Runs& runs) const;
  /// The median of these runs; or the worst, for a symptom that any seed may show.
  std::optional<double> value_of(const Gauge& gauge, const Runs& runs) const;

  /// Those of the gauges that are ill in enough of these runs to be a symptom.
  std::vector<Gauge> ill_in(const Runs& runs, const std::vector<Gauge>& gauges) const;

  /// The smallest sets that remove all the symptoms, and in which every change does real good.
  /// Empty if there is none of up to `largest_set`.
  std::vector<Subset> smallest_cures(const std::vector<Gauge>& symptoms) const;

 private:
  bool is_ill(const Gauge& gauge, const RunResult& run, std::size_t pair) const;
  bool cures_every_seed(const Subset& subset, const std::vector<Gauge>& symptoms) const;
  bool cures(const Subset& subset, const std::vector<Gauge>& symptoms) const;
  bool does_good(std::size_t change, const Subset& subset,
                 const std::vector<Gauge>& symptoms) const;

  Replay& replay_;
  Cast twins_;
  std::vector<Change> changes_;
  std::size_t seeds_ = paired_seeds;
};

/// `subset` less one change.
Subset without(Subset subset, std::size_t change);

}  // namespace rocelab
