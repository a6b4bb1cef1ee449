#include <algorithm>

#include "common/quantiles.hpp"
#include "mechanisms/timeouts/probe/experiments.hpp"
#include "mechanisms/timeouts/probe/sampling.hpp"
#include "mechanisms/timeouts/traits.hpp"

namespace rocelab {
namespace {

// These codes stand for 262 us and 4.3 s: below a NIC's own base, and above any floor.
constexpr unsigned low_timeout_code = 6;
constexpr unsigned high_timeout_code = 20;

using SeriesList = std::vector<TimeoutSeries>;

/// Returns the first timeouts. A QP that was still waiting for its first gives a lower bound.
std::vector<Duration> first_timeouts_of(const SeriesList& all) {
  std::vector<Duration> timeouts;
  for (const TimeoutSeries& series : all) {
    if (series.retransmissions() > 0) {
      timeouts.push_back(series.wait(1));
    } else if (series.ending == Ending::waiting) {
      timeouts.push_back(series.acked_after);
    }
  }
  return timeouts;
}

/// Returns a timeout code that asks for several times `timeout`, and so is above the floor that may
/// have set `timeout`. It is at least three above the standard code.
unsigned code_well_above(Duration timeout) {
  unsigned code = standard_timeout_code + 3;
  while (4096ns * (std::int64_t{1} << code) < 6 * timeout) ++code;
  return code;
}

/// Whether the first timeouts at a higher code are several times the `usual` ones. A random timeout
/// does not pass, since its two samples overlap.
bool follows_code(const std::vector<Duration>& usual, const SeriesList& higher, const Rig& sender) {
  const std::vector<Duration> longer = first_timeouts_of(higher);
  return !longer.empty() && std::ranges::min(longer) > std::ranges::max(usual) &&
         median(longer) > 3 * median(usual) + sender.tolerance().at(median(usual));
}

/// Returns the least and the most that any of the series has of some quantity.
template <typename Quantity>
auto extremes_of(const SeriesList& all, Quantity quantity) {
  const auto [least, most] = std::ranges::minmax_element(all, {}, quantity);
  return std::pair{std::invoke(quantity, *least), std::invoke(quantity, *most)};
}

/// Whether every series of one sample differs from every series of the other in the same way: in
/// its ending, its count, its duration or its longest timeout.
bool series_differ(const SeriesList& one, const SeriesList& other, const Rig& sender) {
  const auto are_apart = [&](auto quantity, auto widened) {
    const auto [one_least, one_most] = extremes_of(one, quantity);
    const auto [other_least, other_most] = extremes_of(other, quantity);
    return one_least > widened(other_most) || other_least > widened(one_most);
  };
  const auto with_noise = [&](Duration time) {
    return time + time / 4 + 2 * sender.tolerance().at(time);
  };
  return are_apart(&TimeoutSeries::ending, std::identity()) ||
         are_apart(&TimeoutSeries::retransmissions, std::identity()) ||
         are_apart(&TimeoutSeries::duration, with_noise) ||
         are_apart(&TimeoutSeries::longest_wait, with_noise);
}

/// Whether the timeouts climb through three or more levels, with no jump between them. The first
/// timeout does not count, since a free-running timer shortens it.
bool grows_steadily(const TimeoutSeries& series) {
  constexpr int jump = 5;
  if (series.retransmissions() < 2) return false;
  int levels = 1;
  Duration level = series.wait(2);
  for (std::size_t index = 3; index <= series.retransmissions() && levels < 3; ++index) {
    const Duration wait = series.wait(index);
    if (wait >= jump * level) return false;
    if (wait <= level + level / 10 + 2 * series.error) continue;
    level = wait;
    ++levels;
  }
  return levels == 3;
}

Measurement rule_named(std::string_view name, const SeriesList& one, const SeriesList& other) {
  std::vector<Evidence> evidence = one.front().first_and_last_copy();
  std::ranges::move(other.front().first_and_last_copy(), std::back_inserter(evidence));
  return Measurement::exactly(choice_named(trait::sender_timeout_rule, name), std::move(evidence));
}

/// Classifies a sender whose first timeouts have not followed the code, by whole series at a high
/// and at a low code. `first_timeouts` are those at the standard code.
Measurement compare_whole_series(Rig& sender, const std::vector<Duration>& first_timeouts) {
  SeriesSample usual = follow_to_end(sender, Patience::for_count);
  add_series(sender, usual);
  // A series that lasts much longer has shown its difference, and need not be watched to its end.
  SilencePlan plan = usual.plan;
  const Duration longest = extremes_of(usual.series, &TimeoutSeries::duration).second;
  plan.max_duration = std::min(plan.max_duration, 2 * longest + plan.min_silence);
  SeriesList other;
  for (const unsigned code : {high_timeout_code, low_timeout_code}) {
    plan.timeout_code = code;
    other = withhold_acks(sender, plan, std::min(series_per_batch(sender), usual.series.size()));
    if (code == high_timeout_code && follows_code(first_timeouts, other, sender))
      return rule_named("fixed", usual.series, other);
    if (series_differ(usual.series, other, sender))
      return rule_named("adaptive", usual.series, other);
  }
  Measurement rule = rule_named("ignores-code", usual.series, other);
  // An adaptive NIC with a set total time sends the same packets as one that ignores the code.
  if (std::ranges::any_of(usual.series, grows_steadily)) {
    rule.interval.low = choice_named(trait::sender_timeout_rule, "adaptive");
    rule.value = rule.interval.low;
  }
  return rule;
}

}  // namespace

/// Compares the sender's timeouts at several timeout codes. The rule is `fixed` if the first
/// timeout follows the code, and `adaptive` if the code changes only the rest of the series.
Fingerprint measure_timeout_rule(Rig& sender) {
  SeriesSample usual = begin_first_timeouts(sender, standard_timeout_code);
  if (usual.longest().retransmissions() == 0)
    throw Unmeasurable("the sender did not retransmit", Absence::unknown_behaviour);
  add_series(sender, usual);
  const std::vector<Duration> timeouts = first_timeouts_of(usual.series);
  const Duration longest = std::ranges::max(timeouts);

  SilencePlan plan = usual.plan;
  plan.timeout_code = code_well_above(longest);
  plan.first_wait = std::max(plan.first_wait, 8 * longest);
  const SeriesList higher = withhold_acks(sender, plan, series_per_batch(sender));
  return {{trait::sender_timeout_rule, follows_code(timeouts, higher, sender)
                                           ? rule_named("fixed", usual.series, higher)
                                           : compare_whole_series(sender, timeouts)}};
}

}  // namespace rocelab
