#include "mechanisms/timeouts/probe/variation.hpp"

#include <algorithm>

#include "common/quantiles.hpp"

namespace rocelab {
namespace {

constexpr double ps_per_ns = 1000;

std::vector<Reading> all_readings(const ReadingsByStart& groups) {
  std::vector<Reading> all;
  for (const auto& [start, readings] : groups)
    all.insert(all.end(), readings.begin(), readings.end());
  return all;
}

Reading envelope_of(std::span<const Reading> readings) {
  return {std::ranges::min_element(readings, {}, &Reading::low)->low,
          std::ranges::max_element(readings, {}, &Reading::high)->high};
}

/// Returns the range from which the readings were drawn. The extremes of n independent draws from a
/// uniform range fall short of its ends by under 6/n of its width, 399 times in 400.
Reading drawn_range(const ReadingsByStart& groups) {
  const std::vector<Reading> all = all_readings(groups);
  const auto [least, most] = std::ranges::minmax_element(all, {}, &Reading::middle);
  const double margin =
      (most->middle() - least->middle()) * std::min(1.0, 6 / static_cast<double>(groups.size()));
  const Reading seen = envelope_of(all);
  return {std::max(seen.low - margin, seen.low / 2), seen.high + margin};
}

/// Returns the range of readings that were taken through an operating system. One stall shifts a
/// whole trial, so the most extreme trial at each end is left out.
Reading range_without_stalls(const ReadingsByStart& groups) {
  std::vector<double> lows;
  std::vector<double> highs;
  for (const auto& [start, readings] : groups) {
    const Reading seen = envelope_of(readings);
    lows.push_back(seen.low);
    highs.push_back(seen.high);
  }
  std::ranges::sort(lows);
  std::ranges::sort(highs, std::greater());
  const std::size_t skipped = groups.size() > 2 ? 1 : 0;
  return {lows[skipped], highs[skipped]};
}

/// Returns the most by which two trials disagree on any one timeout.
double longest_stall(const std::vector<ReadingsByStart>& waits) {
  double longest = 0;
  for (const ReadingsByStart& groups : waits) {
    std::vector<double> medians;
    for (const auto& [start, readings] : groups) {
      std::vector<double> middles;
      std::ranges::transform(readings, std::back_inserter(middles), &Reading::middle);
      medians.push_back(median(middles));
    }
    longest = std::max(longest, std::ranges::max(medians) - std::ranges::min(medians));
  }
  return longest;
}

/// Makes a curve whose band at each retransmission is `band_of` the timeouts before it.
ResponseCurve curve_of_waits(std::string stimulus, double tolerance,
                             const std::vector<ReadingsByStart>& waits,
                             const std::function<Reading(const ReadingsByStart&)>& band_of) {
  ResponseCurve curve{std::move(stimulus), "retransmission", "wait_ns", tolerance};
  for (const ReadingsByStart& groups : waits) {
    const Reading band = band_of(groups);
    curve.points.push_back({static_cast<double>(curve.points.size() + 1),
                            std::floor(std::max(band.low, 0.0) / ps_per_ns),
                            std::ceil(band.high / ps_per_ns)});
  }
  return curve;
}

/// Returns the band of the 16 readings that come first in this order. Two samples from one device
/// give bands that overlap, whatever the distribution, in all but about 1 case in 30,000.
template <typename Order>
Reading band_of_extremes(const ReadingsByStart& groups, Order order) {
  constexpr std::size_t extremes = 16;
  std::vector<Reading> all = all_readings(groups);
  std::ranges::sort(all, order, &Reading::middle);
  return envelope_of(std::span(all).first(std::min(extremes, all.size())));
}

}  // namespace

ReadingsByStart waits_before(std::size_t retransmission, const std::vector<TimeoutSeries>& all) {
  ReadingsByStart waits;
  for (const TimeoutSeries& series : all) {
    if (series.retransmissions() < retransmission) continue;
    const Duration wait = series.wait(retransmission);
    waits[series.start].push_back(reading_of({std::max(wait - series.error, Duration::zero()),
                                              wait + series.error,
                                              {evidence_of(series.copies[retransmission - 1]),
                                               evidence_of(series.copies[retransmission])}}));
  }
  return waits;
}

Measurement median_and_range(const Value& prototype, const ReadingsByStart& readings,
                             const Rig& sender) {
  Measurement measured = median_of(prototype, all_readings(readings));
  const Reading range = sender.capabilities().precise_timestamps ? drawn_range(readings)
                                                                 : range_without_stalls(readings);
  const Range rounded = median_of(prototype, {range}).interval;
  measured.interval = {std::min(measured.interval.low, rounded.low),
                       std::max(measured.interval.high, rounded.high)};
  return measured;
}

std::vector<ResponseCurve> responses_to_silence(const std::vector<TimeoutSeries>& all,
                                                const Rig& sender) {
  constexpr std::size_t max_points = 64;
  // A retransmission that few QPs reach would have a band that another run can miss.
  const std::size_t min_readings = std::min<std::size_t>(8, all.size());
  std::vector<ReadingsByStart> waits;
  while (waits.size() < max_points) {
    ReadingsByStart next = waits_before(waits.size() + 1, all);
    if (all_readings(next).size() < min_readings) break;
    waits.push_back(std::move(next));
  }

  if (!sender.capabilities().precise_timestamps) {
    // A stall lengthens a timeout, and may have hit every trial at the same retransmission.
    const Tolerance noise = sender.tolerance();
    const double stall = longest_stall(waits);
    return {curve_of_waits("silence", static_cast<double>(noise.percent) / 100, waits,
                           [&](const ReadingsByStart& groups) {
                             const Reading seen = envelope_of(all_readings(groups));
                             return Reading{seen.low - stall, seen.high + noise.at(0.0)};
                           })};
  }

  constexpr double tolerance = 0.05;
  std::vector curves{curve_of_waits("silence", tolerance, waits, drawn_range)};
  // The wide bands of a random timeout overlap those of one that is twice as long. Their ends tell
  // the two apart, given so many independent QPs.
  constexpr std::size_t starts_for_extremes = 64;
  if (!waits.empty() && waits.front().size() >= starts_for_extremes) {
    curves.push_back(curve_of_waits(
        "silence, shortest waits", tolerance, waits,
        [](const ReadingsByStart& groups) { return band_of_extremes(groups, std::less()); }));
    curves.push_back(curve_of_waits(
        "silence, longest waits", tolerance, waits,
        [](const ReadingsByStart& groups) { return band_of_extremes(groups, std::greater()); }));
  }
  return curves;
}

}  // namespace rocelab
