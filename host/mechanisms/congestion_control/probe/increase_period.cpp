// Measures the period of the timer that raises a sender's rate after a cut.
//
// The timer's increases are evenly spaced in time. DCQCN's byte counter adds others between them,
// which are evenly spaced in bytes, and those become rare at a low rate. So a result that the byte
// counter could have caused must be confirmed after a deeper cut.

#include <algorithm>
#include <cmath>

#include "common/quantiles.hpp"
#include "mechanisms/congestion_control/probe/climb.hpp"

namespace rocelab::dcqcn {
namespace {

/// A coarse timer may lose up to this much of its first period.
constexpr Duration timer_tick = 5us;

/// The climbs from one depth of cut.
struct Depth {
  std::vector<Climb> climbs;
  /// The period on which most of the climbs' series agree, if `has_series`. Otherwise, the time
  /// from the cut to the first increase, if all the climbs agree on that.
  std::optional<Series> agreed;
  bool has_series = false;

  /// The rate in bit/s just after the cut.
  double rate() const { return climbs.front().events.front().rate; }
};

/// Returns the median reading, with its bounds narrowed by the readings that overlap it. Returns
/// nothing unless more than half of the `trials` agree with it.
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

Depth watch_depth(Sender& sender, Duration cnp_duration) {
  Depth depth;
  std::vector<Series> series;
  std::vector<Series> first_gaps;
  // Long frames are cheaper to process, and precise enough for a long period.
  bool is_slow = false;
  // With a short period, it takes more trials to rule out that a free-running timer met each cut
  // at the same phase by chance.
  const auto is_enough = [&](std::size_t trials) {
    return trials == 5 ||
           (trials >= 3 && (is_slow || (!series.empty() && series[0].likely > 250us)));
  };
  for (std::size_t index = 0; !is_enough(index); ++index) {
    Climb climb = watch_climb(sender, cnp_duration,
                              {.mtu = is_slow ? 4096U : 1024U, .phase = spread_fraction(index)});
    if (climb.events.empty()) continue;
    is_slow = is_slow || climb.events.back().likely - climb.events[0].likely > 2ms;
    if (climb.series) series.push_back(*climb.series);
    if (Series gap{.period = {Duration(), climb_timeout}};
        climb.events.size() > 1 && narrow_period(gap, climb.events[0], climb.events[1], 1))
      first_gaps.push_back(std::move(gap));
    depth.climbs.push_back(std::move(climb));
  }
  const std::size_t trials = std::max<std::size_t>(depth.climbs.size(), 2);
  depth.agreed = consensus_of(std::move(series), trials);
  depth.has_series = depth.agreed.has_value();
  if (!depth.agreed) depth.agreed = consensus_of(std::move(first_gaps), 2 * trials - 1);
  return depth;
}

/// Whether two depths of cut give the same time at different rates, which rules out a byte counter.
/// If both have a series, the deeper cut need only be well below the full rate. Otherwise it must
/// be well below the shallower cut.
bool confirms(const Depth& deep, const Depth& shallow, double full_rate) {
  if (!deep.agreed || !shallow.agreed) return false;
  const bool both_series = deep.has_series && shallow.has_series;
  if (deep.rate() > (both_series ? 0.75 * full_rate : 0.8 * shallow.rate())) return false;
  const Duration likely = deep.agreed->likely;
  const Duration slack = likely / 200;
  return std::chrono::abs(likely - shallow.agreed->likely) < likely / 40 &&
         deep.agreed->period.low <= shallow.agreed->period.high + slack &&
         shallow.agreed->period.low <= deep.agreed->period.high + slack;
}

/// Stores the timer's period in `found`, and decides whether a cut restarts the timer. It does if
/// the increases have the same phase relative to the cut in every trial.
void set_timer(Increases& found, const Depth& depth, const Series& agreed) {
  found.timer = agreed.likely;
  std::vector<Duration> offsets;
  Duration blur{};
  for (const Climb& climb : depth.climbs) {
    if (!climb.series) continue;
    const Event& tick = climb.series->events[1];
    const Duration delay = tick.likely - climb.events[0].likely;
    offsets.emplace_back(delay - std::llround(ratio(delay, agreed.likely)) * agreed.likely);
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

/// Chooses between two depths of cut that confirm each other's time.
Depth better_timed(const Sender& sender, const Depth& depth, const Depth& earlier) {
  // Without a series, the shallower cut is timed better, since its bursts are closer together.
  Depth chosen = depth.has_series && !earlier.has_series ? depth : earlier;
  // Without a series, the time counts from the last cut that was seen. A later, shallow cut may
  // have been missed, so the period may be shorter.
  if (!chosen.has_series && chosen.agreed) {
    const Duration burst = sender.time_of(sender.burst_bytes);
    chosen.agreed->period.low -= scaled(burst, 2 * sender.full_rate / chosen.rate());
  }
  return chosen;
}

/// Tries ever deeper cuts, and returns the first depth whose time is certainly the timer's.
std::optional<Depth> find_timer(Sender& sender, std::vector<Depth>& tried) {
  Duration cnp_duration{};
  for (const double share : {0.7, 0.3, 0.08, 0.02, 0.005}) {
    const bool is_first = share == 0.7;
    if (!is_first && !tried.empty() && tried.back().rate() < share * sender.full_rate) continue;
    if (!is_first || sender.keeps_state) {
      const std::optional<Duration> longer =
          cnp_duration_for_share(sender, share, cnp_duration + cnp_gap);
      if (!longer) break;
      cnp_duration = *longer;
    }
    Depth depth = watch_depth(sender, cnp_duration);
    if (depth.climbs.empty()) continue;
    tried.push_back(depth);
    if (depth.has_series &&
        2 * std::ranges::count_if(depth.climbs, &Climb::proves_timer) > std::ssize(depth.climbs))
      return depth;
    for (const Depth& earlier : std::span(tried).first(tried.size() - 1)) {
      if (confirms(depth, earlier, sender.full_rate)) return better_timed(sender, depth, earlier);
    }
  }
  // If no deeper cut could be read, nothing speaks against the only series.
  if (tried.size() == 1 && tried[0].has_series) return tried[0];
  return {};
}

}  // namespace

std::optional<Duration> cnp_duration_for_share(Sender& sender, double share, Duration at_least) {
  // A deferred cut may come as late as the longest cut_period after the last CNP.
  constexpr Duration deferral = 220us;
  for (Duration cnp_duration = at_least; cnp_duration < 3ms;
       cnp_duration += cnp_duration / 2 + cnp_gap) {
    Trial trial(sender, {});
    const Time end = trial.send_cnps(trial.start(), cnp_duration);
    if (trial.lowest_rate(trial.start(), end + sender.max_delay + deferral, 16us) <
        share * sender.full_rate)
      return cnp_duration;
  }
  return {};
}

Increases measure_increases(Sender& sender) {
  std::vector<Depth> tried;
  const std::optional<Depth> timed = find_timer(sender, tried);
  Increases found{.first_after = climb_timeout};
  for (const Depth& depth : tried) {
    const auto halving = std::ranges::count_if(depth.climbs, [&](const Climb& climb) {
      return climb.shows_fast_recovery(sender.full_rate);
    });
    found.has_fast_recovery = found.has_fast_recovery || 2 * halving > std::ssize(depth.climbs);
    std::vector<Duration> delays;
    for (const Climb& climb : depth.climbs) {
      if (climb.events.size() > 1)
        delays.push_back(climb.events[1].likely - climb.events[0].likely);
    }
    if (!delays.empty()) found.first_after = std::min(found.first_after, median(delays));
  }
  if (timed && timed->agreed) set_timer(found, *timed, *timed->agreed);
  // A coarse clock misplaces the small steps near the full rate, by far more than its resolution.
  if (found.timer && found.has_fast_recovery && sender.rig.port(0).resolution() > 200ns) {
    found.period = increase_period_from_averages(sender);
    found.timer = time_of(found.period).value_or(*found.timer);
    found.offset = {};
  }
  if (found.timer) found.first_after = std::min(found.first_after, *found.timer);
  if (found.timer && found.has_fast_recovery) return found;
  found.period = Measurement::failed(
      found.has_fast_recovery
          ? "the sender's rate recovers in halving steps, but no evenly spaced ones could be found"
          : "after a cut the sender's rate shows no regular, halving steps, so its congestion "
            "control is not DCQCN, or its bursts hide the steps",
      Absence::unknown_behaviour, tried.empty() ? Curve() : tried[0].climbs[0].curve);
  return found;
}

}  // namespace rocelab::dcqcn
