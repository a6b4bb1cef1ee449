#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include "mechanisms/timeouts/probe/experiments.hpp"
#include "mechanisms/timeouts/probe/sampling.hpp"
#include "mechanisms/timeouts/probe/variation.hpp"
#include "mechanisms/timeouts/traits.hpp"

namespace rocelab {
namespace {

Curve curve_of_series(const TimeoutSeries& series) {
  Curve curve{"resend", "timeout_ns"};
  for (std::size_t index = 1; index <= series.retransmissions(); ++index) {
    curve.points.push_back(
        {static_cast<double>(index), static_cast<double>(series.wait(index) / 1ns)});
  }
  return curve;
}

/// Returns the series that were watched to their end, or as far as an endless one is.
std::vector<TimeoutSeries> whole_series(const SeriesSample& sample) {
  std::vector<TimeoutSeries> whole;
  std::ranges::copy_if(sample.series, std::back_inserter(whole), [&](const TimeoutSeries& series) {
    if (sample.is_endless) return series.retransmissions() == sample.plan.max_retransmissions;
    return series.ending == sample.ending && series.ending != Ending::cut_off;
  });
  return whole;
}

/// Returns the geometric mean of the ratios between successive timeouts. Their product is the last
/// timeout over the first, so the bounds move those two in opposite directions.
Reading backoff_of(const TimeoutSeries& series) {
  const std::size_t last = series.retransmissions();
  const auto ratio = [&](Duration bias) {
    const Duration late = std::max(series.wait(last) + bias, Duration::zero());
    const Duration early = std::max(series.wait(1) - bias, Duration(1));
    return std::pow(static_cast<double>(late.count()) / static_cast<double>(early.count()),
                    1 / static_cast<double>(last - 1));
  };
  return {ratio(-series.error),
          ratio(series.error),
          {evidence_of(series.copies[last - 1]), evidence_of(series.copies[last])}};
}

Measurement timeout_backoff_in(const SeriesSample& sample, const Rig& sender) {
  const std::vector<TimeoutSeries> whole = whole_series(sample);
  ReadingsByStart ratios;
  for (const TimeoutSeries& series : whole) {
    if (series.retransmissions() > 1) ratios[series.start].push_back(backoff_of(series));
  }
  Measurement backoff = Measurement::failed("the sender did not retransmit twice");
  if (whole.empty()) {
    backoff = Measurement::failed(
        fmt::format("the sender's series of timeouts lasts longer than the {} that it is watched",
                    to_text(sample.plan.max_duration)),
        Absence::unreachable);
  }
  if (!ratios.empty()) backoff = median_and_range(Share(), ratios, sender);
  backoff.curve = curve_of_series(sample.longest());
  return backoff;
}

Measurement retry_count_in(const SeriesSample& sample, const Rig& sender) {
  const auto count_of = [](const TimeoutSeries& series) {
    return Count{static_cast<std::int64_t>(series.retransmissions())};
  };
  const std::vector<Evidence> copies = sample.longest().first_and_last_copy();
  if (sample.is_endless) return Measurement::exactly(Beyond{}, copies);
  std::vector<TimeoutSeries> whole = whole_series(sample);
  if (whole.empty()) return Measurement::at_least(count_of(sample.longest()), copies);

  std::ranges::stable_sort(whole, {}, &TimeoutSeries::retransmissions);
  // perftest exits as soon as its first QP fails, which may cut the other QPs short.
  const TimeoutSeries& typical =
      sender.capabilities().software_driven ? whole.back() : whole[whole.size() / 2];
  Measurement count{.value = count_of(typical),
                    .interval = {count_of(whole.front()), count_of(sample.longest())},
                    .evidence = typical.first_and_last_copy()};
  // The trait's only value past its range is `unlimited`.
  if (Value(count_of(typical)) > trait::sender_retry_count.range.high)
    count.interval.high = Beyond{};
  return count;
}

/// Returns the results of a sender that retransmitted nothing.
Fingerprint without_retransmissions(const SeriesSample& sample) {
  const Measurement none = Measurement::failed("the sender did not retransmit");
  const std::vector<Evidence> packet = sample.longest().first_and_last_copy();
  return {{trait::sender_ack_timeout, none},
          {trait::sender_timeout_backoff, none},
          {trait::sender_retry_count, Measurement::exactly(Count{0}, packet)}};
}

}  // namespace

/// Withholds ACKs, and times and counts the sender's retransmissions. Only a fresh QP shows its
/// first timeout, so each QP gives one series.
Fingerprint measure_timeouts(Rig& sender) {
  SeriesSample sample = follow_to_end(sender, Patience::for_count);
  Fingerprint found;
  if (sample.longest().retransmissions() == 0) {
    found = without_retransmissions(sample);
  } else {
    cover_variation(sender, sample);
    found = {{trait::sender_ack_timeout,
              median_and_range(Duration(), waits_before(1, sample.series), sender)},
             {trait::sender_timeout_backoff, timeout_backoff_in(sample, sender)},
             {trait::sender_retry_count, retry_count_in(sample, sender)}};
  }
  found.at(trait::sender_ack_timeout).responses = responses_to_silence(sample.series, sender);
  return found;
}

/// Times the first retransmission at the lowest timeout code. The tester only listens, so the
/// timeout may be shorter than the tester's own round trip.
Fingerprint measure_min_timeout(Rig& sender) {
  SeriesSample sample = begin_first_timeouts(sender, /*timeout_code=*/1);
  if (sample.longest().retransmissions() == 0) {
    throw Unmeasurable(sample.ending == Ending::gave_up
                           ? "at timeout code 1, the sender's QP fails before it retransmits"
                           : fmt::format("at timeout code 1, the sender did not time out within {}",
                                         to_text(max_first_timeout)),
                       Absence::unknown_behaviour);
  }
  cover_variation(sender, sample);
  return {{trait::sender_min_timeout,
           median_and_range(Duration(), waits_before(1, sample.series), sender)}};
}

}  // namespace rocelab
