#include "diagnosis/cure.hpp"

#include <algorithm>

namespace rocelab {
namespace {

template <typename Number, typename Of>
Number median(Of of) {
  std::array<Number, paired_seeds> values;
  for (std::size_t pair = 0; pair < paired_seeds; ++pair) values[pair] = of(pair);
  std::ranges::sort(values);
  return values[paired_seeds / 2];
}

/// Each of these subsets with one more change, later in the list than its own.
std::vector<Subset> grown(const std::vector<Subset>& subsets, std::size_t changes) {
  std::vector<Subset> larger;
  for (const Subset& subset : subsets) {
    for (std::size_t next = subset.empty() ? 0 : subset.back() + 1; next < changes; ++next)
      larger.emplace_back(subset).push_back(next);
  }
  return larger;
}

/// Whether two runs went the same way to the picosecond.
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

bool mostly(const std::function<bool(std::size_t)>& holds) {
  constexpr std::size_t most = paired_seeds / 2 + 1;
  std::array<std::size_t, 2> votes{};
  for (std::size_t pair = 0; votes[0] < most && votes[1] < most; ++pair)
    ++votes[holds(pair) ? 1 : 0];
  return votes[1] == most;
}

double median_excess(const Gauge& gauge, const Runs& runs, const Runs& others) {
  return median<double>([&](std::size_t pair) { return gauge.excess(runs(pair), others(pair)); });
}

Subset without(Subset subset, std::size_t change) {
  std::erase(subset, change);
  return subset;
}

Runs CureSearch::with(const Subset& subset) const {
  std::vector<Change> chosen;
  chosen.reserve(subset.size());
  for (const std::size_t change : subset) chosen.push_back(changes_[change]);
  return [&replay = replay_, cast = changed(twins_, chosen)](std::size_t pair) -> const RunResult& {
    return replay.run(cast, pair);
  };
}

Runs CureSearch::with_all_but(const std::function<bool(const Change&)>& kept) const {
  Subset subset;
  for (std::size_t change = 0; change < changes_.size(); ++change) {
    if (!kept(changes_[change])) subset.push_back(change);
  }
  return with(subset);
}

Runs CureSearch::expected() const {
  return with_all_but([](const Change& /*change*/) { return false; });
}

std::size_t CureSearch::count_ill(const Gauge& gauge, const Runs& runs) const {
  std::size_t count = 0;
  for (std::size_t pair = 0; pair < seeds_; ++pair)
    count += gauge.is_out_of_bounds(runs(pair)) ? 1 : 0;
  return count;
}

// A change that does nothing but reshuffle the seeds' luck leaves none of them ill with a chance of
// e^-n, where n seeds were ill before. With six that is 0.25%; five out of five leave no room for
// luck.
bool CureSearch::add_seeds_for(const Gauge& gauge) {
  constexpr std::size_t most_seeds = 60;
  constexpr std::size_t enough_ill = 6;
  const Runs twins = with({});
  const auto is_enough = [&] { return count_ill(gauge, twins) >= std::min(enough_ill, seeds_); };
  // Twins that draw nothing at random play every seed alike.
  if (count_ill(gauge, twins) == 0 && is_same(twins(0), twins(1)) && is_same(twins(0), twins(2)))
    return false;
  while (!is_enough() && seeds_ < most_seeds) seeds_ += paired_seeds;
  return is_enough();
}

std::optional<double> CureSearch::value_of(const Gauge& gauge, const Runs& runs) const {
  if (gauge.quorum() != Gauge::Quorum::any_seed)
    return median<std::optional<double>>(
        [&](std::size_t pair) { return gauge.value_in(runs(pair)); });
  std::size_t worst = 0;
  for (std::size_t pair = 1; pair < seeds_; ++pair)
    worst = gauge.excess(runs(pair), runs(worst)) > 0 ? pair : worst;
  return gauge.value_in(runs(worst));
}

bool CureSearch::is_ill(const Gauge& gauge, const RunResult& run, std::size_t pair) const {
  if (gauge.assertion() != nullptr) return gauge.is_out_of_bounds(run);
  const Runs healthy = expected();
  const std::size_t rivals =
      gauge.quorum() == Gauge::Quorum::most_seeds_beyond_spread ? paired_seeds : 1;
  for (std::size_t rival = 0; rival < rivals; ++rival) {
    if (!gauge.is_worse(run, healthy((pair + rival) % paired_seeds))) return false;
  }
  return true;
}

std::vector<Gauge> CureSearch::ill_in(const Runs& runs, const std::vector<Gauge>& gauges) const {
  std::vector<Gauge> ill;
  std::ranges::copy_if(gauges, std::back_inserter(ill), [&](const Gauge& gauge) {
    if (gauge.quorum() == Gauge::Quorum::any_seed) return count_ill(gauge, runs) > 0;
    return mostly([&](std::size_t pair) { return is_ill(gauge, runs(pair), pair); });
  });
  return ill;
}

/// The seeds that were ill before are tried first, since most changes leave them so.
bool CureSearch::cures_every_seed(const Subset& subset, const std::vector<Gauge>& symptoms) const {
  const auto is_ill_on = [&](const Runs& runs, std::size_t pair) {
    return std::ranges::any_of(
        symptoms, [&](const Gauge& gauge) { return gauge.is_out_of_bounds(runs(pair)); });
  };
  const Runs before = with({});
  const Runs after = with(subset);
  for (const bool was_ill : {true, false}) {
    for (std::size_t pair = 0; pair < seeds_; ++pair) {
      if (is_ill_on(before, pair) == was_ill && is_ill_on(after, pair)) return false;
    }
  }
  return true;
}

bool CureSearch::cures(const Subset& subset, const std::vector<Gauge>& symptoms) const {
  if (symptoms.front().quorum() == Gauge::Quorum::any_seed)
    return cures_every_seed(subset, symptoms);
  const Runs runs = with(subset);
  const auto is_ill = [&](std::size_t pair) {
    return std::ranges::any_of(
        symptoms, [&](const Gauge& gauge) { return this->is_ill(gauge, runs(pair), pair); });
  };
  // Most changes touch nothing in a given scenario, and one seed shows that.
  const auto is_idle = [&](std::size_t change) {
    return is_same(runs(0), with(without(subset, change))(0));
  };
  if (is_ill(0) && std::ranges::any_of(subset, is_idle)) return false;
  return !mostly(is_ill);
}

/// Near the threshold, noise or a trifle can tip a figure over it. That proves no cause.
bool CureSearch::does_good(std::size_t change, const Subset& subset,
                           const std::vector<Gauge>& symptoms) const {
  const Runs cured = with(subset);
  const Runs uncured = with(without(subset, change));
  return std::ranges::any_of(symptoms, [&](const Gauge& gauge) {
    if (gauge.quorum() == Gauge::Quorum::any_seed) return count_ill(gauge, uncured) >= 3;
    const double least = std::clamp(median_excess(gauge, with({}), cured) / 4, 0.0, 0.04);
    std::size_t gains = 0;
    for (std::size_t pair = 0; pair < paired_seeds; ++pair)
      gains += gauge.excess(uncured(pair), cured(pair)) > least ? 1 : 0;
    return gains + 1 >= paired_seeds;
  });
}

std::vector<Subset> CureSearch::smallest_cures(const std::vector<Gauge>& symptoms) const {
  constexpr std::size_t most_triples = 120;
  std::vector<Subset> subsets{{}};
  for (std::size_t size = 1; size <= largest_set; ++size) {
    subsets = grown(subsets, changes_.size());
    if (size == largest_set && subsets.size() > most_triples) break;
    std::vector<Subset> found;
    std::ranges::copy_if(subsets, std::back_inserter(found),
                         [&](const Subset& subset) { return cures(subset, symptoms); });
    if (found.empty()) continue;
    // A larger set would only add bystanders to a cure that is in doubt.
    std::erase_if(found, [&](const Subset& subset) {
      return !std::ranges::all_of(
          subset, [&](std::size_t change) { return does_good(change, subset, symptoms); });
    });
    return found;
  }
  return {};
}

}  // namespace rocelab
