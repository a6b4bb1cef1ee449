// Measures the period of the timer that raises a sender's rate after a cut.
//
// The timer's increases are evenly spaced in time. DCQCN's byte counter adds others between them,
// which are evenly spaced in bytes, and those become rare at a low rate. So a result that the byte
// counter could have caused must be confirmed after a deeper cut.

#include <algorithm>
#include <cmath>

#include "common/quantiles.hpp"
#include "mechanisms/congestion_control/probe/rate_control.hpp"
#include "mechanisms/congestion_control/traits.hpp"

namespace rocelab::dcqcn {
namespace {

/// Enough time for three increases at 1.1 times the largest increase_period.
constexpr Duration climb_timeout = 17ms;
/// A coarse timer may lose up to this much of its first period.
constexpr Duration timer_tick = 5us;

/// A cut or an increase.
struct Event {
  Time earliest;
  Time likely;
  Time latest;
  /// The rate in bit/s that follows.
  double rate = 0;
  Evidence evidence;

  Duration width() const { return latest - earliest; }
};

/// Events that lie on a grid of one period.
struct Series {
  Sample period;
  Duration likely{};
  std::vector<Event> events;
};

/// Narrows the period with two events that are `periods` apart, unless they contradict it.
bool narrow(Series& series, const Event& first, const Event& last, std::int64_t periods) {
  const Duration low = std::max(series.period.low, (last.earliest - first.latest) / periods);
  const Duration high =
      std::min(series.period.high, (last.latest - first.earliest) / periods + Duration(1));
  if (low > high) return false;
  series.period = {low, high, {first.evidence, last.evidence}};
  series.likely = std::clamp((last.likely - first.likely) / periods, low, high);
  return true;
}

/// Returns the series that starts with the events `first` and `second`, if there is one.
std::optional<Series> series_from(std::span<const Event> events, std::size_t first,
                                  std::size_t second) {
  Series series{.period = {Duration(), climb_timeout}, .events = {events[first], events[second]}};
  if (!narrow(series, events[first], events[second], 1) ||
      series.period.high > 3 * series.period.low)
    return {};
  for (std::span later = events.subspan(second + 1); !later.empty();) {
    const std::int64_t periods = std::ssize(series.events);
    const Time due = events[first].likely + periods * series.likely;
    const auto nearest = std::ranges::min_element(
        later, {}, [&](const Event& event) { return std::chrono::abs(event.likely - due); });
    if (nearest->width() > series.likely || !narrow(series, events[first], *nearest, periods)) {
      // Late increases may be too small to see, or come faster. An early one must not be missing.
      if (due < events.back().earliest && periods < 4) return {};
      break;
    }
    series.events.push_back(*nearest);
    later = {nearest + 1, later.end()};
  }
  return series.events.size() >= 3 ? std::optional(series) : std::nullopt;
}

/// One trial's cut, and the increases that follow.
struct Climb {
  /// The cut, and then the increases.
  std::vector<Event> events;
  /// When the first steady rate after the cut began. Increases before then cannot be seen.
  Time seen_from;
  std::optional<Series> series;
  Curve curve;

  /// Picks the longest series that leaves no period empty after the cut, and of those the fastest.
  void find_series() {
    const std::span early = std::span(events).first(std::min<std::size_t>(events.size(), 24));
    for (std::size_t first = 0; first < early.size(); ++first) {
      for (std::size_t second = first + 1; second < early.size(); ++second) {
        const std::optional<Series> found = series_from(early, first, second);
        if (!found || events[first].earliest - found->period.high > seen_from) continue;
        if (!series || std::pair(found->events.size(), series->likely) >
                           std::pair(series->events.size(), found->likely))
          series = found;
      }
    }
  }

  /// Whether only a timer explains the increases: the series includes all of its time's increases,
  /// and the rate changed so much that equal amounts of bytes would have taken unequal times.
  bool proves_timer() const {
    if (!series) return false;
    const std::vector<Event>& ticks = series->events;
    const auto increases = std::ranges::count_if(events, [&](const Event& event) {
      return event.likely > events[0].likely && event.likely <= ticks.back().likely;
    });
    const double growth = 1 - ticks[0].rate / ticks[ticks.size() - 2].rate;
    return increases == std::ssize(ticks) - (ticks[0].likely == events[0].likely ? 1 : 0) &&
           scaled(series->likely, growth) > ticks[1].width() + ticks[2].width();
  }

  /// Whether one of the first increases is clearly smaller than the one before it, although it
  /// stops short of the full rate.
  bool is_halving(double full_rate) const {
    for (std::size_t last = 2; last < std::min<std::size_t>(events.size(), 5); ++last) {
      const double step = events[last].rate - events[last - 1].rate;
      if (step < 0.8 * (events[last - 1].rate - events[last - 2].rate) &&
          events[last].rate + step / 2 < full_rate)
        return true;
    }
    return false;
  }
};

/// Reads the frames so far. The CNPs were sent from the trial's start, for `train`.
Climb read_climb(const Sender& sender, const Trial& trial, Duration train, Duration& noise) {
  const bool knows_cut = train == Duration::zero() && sender.max_delay - sender.min_delay < 1us;
  const Time last_cnp = trial.start() + train;
  const std::vector<StreamFrame> bursts =
      trial.bursts(trial.start() + (knows_cut ? sender.max_delay : sender.min_delay - 10us));
  const Staircase stairs = staircase_of(bursts, noise, last_cnp + sender.min_delay, knows_cut);
  noise = stairs.noise;
  Climb climb;
  if (stairs.runs.empty()) return climb;

  // The climb starts with the run that follows the last fall.
  std::size_t lowest = stairs.steps.size();
  while (lowest > 0 && !stairs.steps[lowest - 1].is_decrease()) --lowest;
  if (lowest == 0 && !knows_cut) return climb;
  const Frames run = stairs.runs[lowest];
  Event cut{last_cnp + sender.min_delay, last_cnp + (sender.min_delay + sender.max_delay) / 2,
            last_cnp + sender.max_delay, RateFit(run).rate(), evidence_of(run.front())};
  if (!knows_cut) {
    const RateStep& fall = stairs.steps[lowest - 1];
    const Duration gap = run[1].at - run[0].at;
    cut.latest = fall.latest.at;
    cut.earliest = std::max(fall.earliest.at, run.front().at - 2 * gap - fall.width() / 8);
    cut.earliest = std::min(cut.earliest, cut.latest);
    cut.likely = std::max(fall.likely, cut.earliest);
  }
  climb.events.push_back(cut);
  climb.seen_from = std::max(cut.latest, run[1].at);
  for (const RateStep& step : std::span(stairs.steps).subspan(lowest)) {
    // A very recent step is not yet reliable: more frames may change its size or its position.
    if (bursts.back().at - step.latest.at < 2 * step.width()) break;
    climb.events.push_back({step.earliest.at, step.likely, step.latest.at, step.after.rate(),
                            evidence_of(step.latest)});
  }
  climb.find_series();
  return climb;
}

/// Watches one climb until it gives the period precisely, or has nothing more to show.
Climb watch_climb(Sender& sender, Duration train, const Trial::Options& options) {
  const Tolerance tolerance = sender.rig.tolerance(trait::sender_increase_period);
  Trial trial(sender, options);
  const Time from = trial.send_cnps(trial.start(), train) + sender.max_delay;
  Duration noise = sender.noise;
  Climb best;
  for (Duration span = 120us;; span += span / 3) {
    trial.stream().watch_until(from + span);
    // Noise near the full rate can spoil what a shorter watch had already shown.
    if (Climb climb = read_climb(sender, trial, train, noise); climb.series || !best.series)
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

/// The climbs from one depth of cut.
struct Depth {
  std::vector<Climb> climbs;
  /// The period of their series, or else the time from the cut to the first increase.
  std::optional<Series> agreed;
  bool has_series = false;

  double rate() const { return climbs.front().events.front().rate; }
};

/// Returns the bounds that hold for the median reading and all those that agree with it, provided
/// that most of the `trials` do.
std::optional<Series> consensus_of(std::vector<Series> readings, std::size_t trials) {
  if (readings.empty()) return {};
  std::ranges::sort(readings, {}, &Series::likely);
  Series agreed = readings[readings.size() / 2];
  std::size_t count = 0;
  for (const Series& reading : readings) {
    const Duration slack = agreed.likely / 100;
    if (reading.period.low > agreed.period.high + slack ||
        reading.period.high < agreed.period.low - slack)
      continue;
    ++count;
    if (reading.period.low > agreed.period.high || reading.period.high < agreed.period.low)
      continue;
    agreed.period.low = std::max(agreed.period.low, reading.period.low);
    agreed.period.high = std::min(agreed.period.high, reading.period.high);
  }
  return 2 * count > trials ? std::optional(agreed) : std::nullopt;
}

Depth watch_depth(Sender& sender, Duration train) {
  Depth depth;
  std::vector<Series> series;
  std::vector<Series> first_gaps;
  // Long frames are cheaper to process, and precise enough for a long period.
  bool is_slow = false;
  for (std::size_t index = 0; index < (is_slow ? 3U : 5U); ++index) {
    Climb climb = watch_climb(sender, train,
                              {.mtu = is_slow ? 4096U : 1024U, .phase = spread_fraction(index)});
    if (climb.events.empty()) continue;
    is_slow = is_slow || climb.events.back().likely - climb.events[0].likely > 2ms;
    if (climb.series) series.push_back(*climb.series);
    if (Series gap{.period = {Duration(), climb_timeout}};
        climb.events.size() > 1 && narrow(gap, climb.events[0], climb.events[1], 1))
      first_gaps.push_back(std::move(gap));
    depth.climbs.push_back(std::move(climb));
  }
  const std::size_t trials = std::max<std::size_t>(depth.climbs.size(), 2);
  depth.agreed = consensus_of(std::move(series), trials);
  depth.has_series = depth.agreed.has_value();
  if (!depth.agreed) depth.agreed = consensus_of(std::move(first_gaps), 2 * trials - 1);
  return depth;
}

/// Whether two depths of cut give the same time, although their rates are far apart.
bool confirms(const Depth& deep, const Depth& shallow) {
  if (!deep.agreed || !shallow.agreed || deep.rate() > 0.8 * shallow.rate()) return false;
  const Duration likely = deep.agreed->likely;
  return std::chrono::abs(likely - shallow.agreed->likely) < likely / 25;
}

/// Fills in the timer, and finds whether it keeps its phase to the cut in every trial.
void set_timer(Increases& found, const Depth& depth, const Series& agreed) {
  found.timer = agreed.likely;
  std::vector<Duration> offsets;
  Duration blur{};
  for (const Climb& climb : depth.climbs) {
    if (!climb.series) continue;
    const Event& tick = climb.series->events[1];
    const Duration delay = tick.likely - climb.events[0].likely;
    offsets.push_back(delay - std::llround(ratio(delay, agreed.likely)) * agreed.likely);
    blur = std::max(blur, std::min(tick.width(), agreed.likely / 8));
  }
  if (depth.has_series && !offsets.empty()) {
    const auto [least, most] = std::ranges::minmax(offsets);
    found.runs_free = most - least > timer_tick + blur + agreed.likely / 50;
    if (!found.runs_free) found.offset = std::min(median(offsets), Duration());
  }
  if (found.runs_free) found.first_after = agreed.likely;
  found.period =
      time_between(agreed.period.low, agreed.likely, agreed.period.high, agreed.period.evidence);
}

/// Tries ever deeper cuts, and returns the first depth whose time is certainly the timer's.
std::optional<Depth> find_timer(Sender& sender, std::vector<Depth>& tried) {
  Duration train{};
  for (const double share : {0.7, 0.3, 0.08, 0.02, 0.005}) {
    const bool is_first = share == 0.7;
    if (!is_first && !tried.empty() && tried.back().rate() < share * sender.full_rate) continue;
    if (!is_first || sender.keeps_state) {
      const std::optional<Duration> longer = train_for_share(sender, share, train + cnp_gap);
      if (!longer) break;
      train = *longer;
    }
    Depth depth = watch_depth(sender, train);
    if (depth.climbs.empty()) continue;
    tried.push_back(depth);
    if (depth.has_series &&
        2 * std::ranges::count_if(depth.climbs, &Climb::proves_timer) > std::ssize(depth.climbs))
      return depth;
    for (const Depth& earlier : tried) {
      if (confirms(depth, earlier)) return earlier.has_series ? earlier : depth;
    }
  }
  // If no deeper cut could be read, nothing speaks against the only series.
  if (tried.size() == 1 && tried[0].has_series) return tried[0];
  return {};
}

}  // namespace

std::optional<Duration> train_for_share(Sender& sender, double share, Duration at_least) {
  // A deferred cut may come as late as the longest cut_period after the last CNP.
  constexpr Duration deferral = 220us;
  for (Duration train = at_least; train < 3ms; train += train / 2 + cnp_gap) {
    Trial trial(sender, {});
    const Time end = trial.send_cnps(trial.start(), train);
    if (trial.lowest_rate(trial.start(), end + sender.max_delay + deferral, 16us) <
        share * sender.full_rate)
      return train;
  }
  return {};
}

Increases measure_increases(Sender& sender) {
  std::vector<Depth> tried;
  const std::optional<Depth> timed = find_timer(sender, tried);
  Increases found{.first_after = climb_timeout};
  for (const Depth& depth : tried) {
    const auto halving = std::ranges::count_if(
        depth.climbs, [&](const Climb& climb) { return climb.is_halving(sender.full_rate); });
    found.are_halving = found.are_halving || 2 * halving > std::ssize(depth.climbs);
    std::vector<Duration> delays;
    for (const Climb& climb : depth.climbs) {
      if (climb.events.size() > 1)
        delays.push_back(climb.events[1].likely - climb.events[0].likely);
    }
    if (!delays.empty()) found.first_after = std::min(found.first_after, median(delays));
  }
  if (timed && timed->agreed) set_timer(found, *timed, *timed->agreed);
  if (found.timer) found.first_after = std::min(found.first_after, *found.timer);
  if (found.timer && found.are_halving) return found;
  found.period = Measurement::failed(
      found.are_halving
          ? "the sender's rate recovers in halving steps, but no evenly spaced ones could be found"
          : "after a cut the sender's rate shows no regular, halving steps, so its congestion "
            "control is not DCQCN, or its bursts hide the steps",
      Absence::unknown_behaviour, tried.empty() ? Curve() : tried[0].climbs[0].curve);
  return found;
}

}  // namespace rocelab::dcqcn
