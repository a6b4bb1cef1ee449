#include "mechanisms/congestion_control/probe/climb.hpp"

#include <algorithm>

#include "mechanisms/congestion_control/traits.hpp"

namespace rocelab::dcqcn {
namespace {

/// Returns the series that starts with the events `first` and `second`, if there is one.
std::optional<Series> series_from(std::span<const Event> events, std::size_t first,
                                  std::size_t second) {
  Series series{.period = {Duration(), climb_timeout}, .events = {events[first], events[second]}};
  if (!narrow_period(series, events[first], events[second], 1) ||
      series.period.high > 3 * series.period.low)
    return {};
  for (std::span later = events.subspan(second + 1); !later.empty();) {
    const std::int64_t periods = std::ssize(series.events);
    const Time due = events[first].likely + periods * series.likely;
    const auto nearest = std::ranges::min_element(
        later, {}, [&](const Event& event) { return std::chrono::abs(event.likely - due); });
    const Series before{series.period, series.likely};
    if (nearest->width() > series.likely ||
        !narrow_period(series, events[first], *nearest, periods)) {
      // No event fits this period, so the series ends here. That is normal late in a climb, where
      // increases may be too small to see, or come faster. But if one of the first few is missing
      // and other events follow, this is no timer's series.
      if (due < events.back().earliest && periods < 4) return {};
      break;
    }
    // An increase that only just fits may be mistimed, or come from the byte counter. It would pin
    // the period to the edge of its bounds, so keep the previous period.
    if (const Duration implied = (nearest->likely - events[first].likely) / periods;
        implied < before.period.low || implied > before.period.high)
      std::tie(series.period, series.likely) = std::pair{before.period, before.likely};
    series.events.push_back(*nearest);
    later = {nearest + 1, later.end()};
  }
  return series.events.size() >= 3 ? std::optional(series) : std::nullopt;
}

/// Finds the last cut and the increases after it in the frames so far. The CNPs were sent for
/// `cnp_duration` from the trial's start. Raises `noise` if the frames are noisier than it allows.
Climb read_climb(const Sender& sender, const Trial& trial, Duration cnp_duration, Duration& noise) {
  const bool is_cut_time_known =
      cnp_duration == Duration::zero() && sender.max_delay - sender.min_delay < 1us;
  const Time last_cnp = trial.start() + cnp_duration;
  const std::vector<StreamFrame> bursts = trial.bursts(
      trial.start() + (is_cut_time_known ? sender.max_delay : sender.min_delay - 10us));
  const Staircase stairs =
      staircase_of(bursts, noise, last_cnp + sender.min_delay, is_cut_time_known);
  noise = stairs.noise;
  Climb climb;
  if (stairs.runs.empty()) return climb;

  // The climb starts with the run that follows the last fall.
  std::size_t lowest = stairs.steps.size();
  while (lowest > 0 && !stairs.steps[lowest - 1].is_decrease()) --lowest;
  if (lowest == 0 && !is_cut_time_known) return climb;
  const Frames run = stairs.runs[lowest];
  Event cut{last_cnp + sender.min_delay, last_cnp + (sender.min_delay + sender.max_delay) / 2,
            last_cnp + sender.max_delay, RateFit(run).rate(), evidence_of(run.front())};
  if (!is_cut_time_known) {
    const RateStep& fall = stairs.steps[lowest - 1];
    const Duration gap = run[1].at - run[0].at;
    // A shallow last cut may lie within the run's first gap.
    cut.latest = std::max(fall.latest.at, run[1].at);
    cut.earliest = std::max(fall.earliest.at, run.front().at - 2 * gap - fall.width() / 8);
    cut.earliest = std::min(cut.earliest, cut.latest);
    cut.likely = fall.width() <= 3 * gap ? fall.likely : run.front().at - gap / 2;
    cut.likely = std::clamp(cut.likely, cut.earliest, cut.latest);
  }
  climb.events.push_back(cut);
  climb.seen_from = std::max(cut.latest, run[1].at);
  for (const RateStep& step : std::span(stairs.steps).subspan(lowest)) {
    // A very recent step is not yet reliable: more frames may change its size or its position.
    if (bursts.back().at - step.latest.at < 2 * step.width()) break;
    climb.events.push_back({step.earliest.at, step.likely, step.latest.at, step.after.rate(),
                            evidence_of(step.latest)});
  }
  // If the sender sends bursts, the last of several cuts is timed too roughly to start a series.
  climb.find_series(/*includes_cut=*/is_cut_time_known || sender.burst_frames == 1);
  return climb;
}

}  // namespace

bool narrow_period(Series& series, const Event& first, const Event& last, std::int64_t periods) {
  const Duration low = std::max(series.period.low, (last.earliest - first.latest) / periods);
  const Duration high =
      std::min(series.period.high, (last.latest - first.earliest) / periods + Duration(1));
  if (low > high) return false;
  series.period = {low, high, {first.evidence, last.evidence}};
  series.likely = std::clamp((last.likely - first.likely) / periods, low, high);
  return true;
}

void Climb::find_series(bool includes_cut) {
  const std::span early = std::span(events).first(std::min<std::size_t>(events.size(), 24));
  for (std::size_t first = includes_cut ? 0 : 1; first < early.size(); ++first) {
    for (std::size_t second = first + 1; second < early.size(); ++second) {
      const std::optional<Series> found = series_from(early, first, second);
      // Among the many increases of a byte counter, three may be evenly spaced by chance.
      if (found && found->events.size() < 4 && found->events[2].likely > events[first + 2].likely)
        continue;
      if (!found || events[first].earliest - found->period.high > seen_from) continue;
      if (!series || std::pair(found->events.size(), series->likely) >
                         std::pair(series->events.size(), found->likely))
        series = found;
    }
  }
}

bool Climb::proves_timer() const {
  if (!series) return false;
  const std::vector<Event>& ticks = series->events;
  const auto increases = std::ranges::count_if(events, [&](const Event& event) {
    return event.likely > events[0].likely && event.likely <= ticks.back().likely;
  });
  const double growth = 1 - ticks[0].rate / ticks[ticks.size() - 2].rate;
  return increases == std::ssize(ticks) - (ticks[0].likely == events[0].likely ? 1 : 0) &&
         scaled(series->likely, growth) > ticks[1].width() + ticks[2].width();
}

bool Climb::shows_fast_recovery(double full_rate) const {
  for (std::size_t last = 2; last < std::min<std::size_t>(events.size(), 5); ++last) {
    const double step = events[last].rate - events[last - 1].rate;
    if (step < 0.8 * (events[last - 1].rate - events[last - 2].rate) &&
        events[last].rate + step / 2 < full_rate)
      return true;
  }
  return false;
}

Climb watch_climb(Sender& sender, Duration cnp_duration, const Trial::Options& options) {
  const Tolerance tolerance = sender.rig.tolerance(trait::sender_increase_period);
  Trial trial(sender, options);
  const Time from = trial.send_cnps(trial.start(), cnp_duration) + sender.max_delay;
  Duration noise = sender.noise;
  Climb best;
  for (Duration span = 120us;; span += span / 3) {
    trial.stream().watch_until(from + span);
    // Keep a series that a shorter watch has found, since noise near the full rate can hide it
    // again.
    if (Climb climb = read_climb(sender, trial, cnp_duration, noise); climb.series || !best.series)
      best = std::move(climb);
    bool is_done =
        span > climb_timeout || counted_rate(trial.frames(), from + span / 2, from + span) >
                                    sender.full_rate * (1 - 2e-3 * (1 - sender.share));
    if (const std::optional<Series>& series = best.series) {
      is_done = span > 16 * series->likely || span > climb_timeout ||
                (series->period.high - series->period.low <= tolerance.at(series->likely) / 2 &&
                 series->events.size() >= (best.proves_timer() ? 3U : 4U));
    } else if (span < 1ms) {
      is_done = false;
    }
    if (!is_done) continue;
    best.curve = rate_curve(trial.frames(), trial.start());
    return best;
  }
}

}  // namespace rocelab::dcqcn
