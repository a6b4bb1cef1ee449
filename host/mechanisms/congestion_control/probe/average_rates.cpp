// Measures a sender's response to CNPs through a shared switch, or with a coarse clock.
//
// Both blur every frame's timestamp by microseconds, and a switch's other traffic also caps the
// sender's rate. So this code never reads the gap between two frames. It compares average rates
// over long intervals, at rates well below that cap.

#include <algorithm>
#include <cmath>

#include "mechanisms/congestion_control/probe/rate_control.hpp"
#include "mechanisms/congestion_control/traits.hpp"

namespace rocelab::dcqcn {
namespace {

/// How long to wait for an increase. It covers two of the longest increase_period, plus the longest
/// delay of a cut.
constexpr Duration rise_timeout = 12ms;
/// The longest time for which CNPs are sent: enough for thirty cuts at the longest cut_period.
constexpr Duration max_cnp_duration = 6ms;

/// A step up in the sender's average rate.
struct Rise {
  /// When the step happened, to within `error` either way.
  Time at;
  Duration error{};
  /// The average rate after the step, in bit/s.
  double rate_after = 0;
};

/// Finds a rise of the rate between `from` and `until`. In a plot of the bytes received against
/// time, a rise is a bend. The bend is the point furthest below the chord, which is the straight
/// line between the plot's ends. It counts only if that distance is far larger than the noise,
/// which is how far the plot strays from a straight line on either side of the bend.
std::optional<Rise> find_rise(Frames frames, Time from, Time until) {
  constexpr std::int64_t steps = 256;
  constexpr double min_depth_to_noise = 5;
  const Duration step = (until - from) / steps;
  std::vector<double> bytes;
  for (std::int64_t point = 0; point <= steps; ++point)
    bytes.push_back(
        static_cast<double>(frames_between(frames, Time(), from + point * step).back().bytes));
  const auto at = [&](std::int64_t point) { return bytes[static_cast<std::size_t>(point)]; };
  const auto slope = [&](std::int64_t first, std::int64_t last) {
    return (at(last) - at(first)) / static_cast<double>(last - first);
  };
  const auto below_chord = [&](std::int64_t point, std::int64_t first, std::int64_t last) {
    return at(first) + slope(first, last) * static_cast<double>(point - first) - at(point);
  };

  std::int64_t bend = 0;
  for (std::int64_t point = 1; point < steps; ++point) {
    if (below_chord(point, 0, steps) > below_chord(bend, 0, steps)) bend = point;
  }
  if (bend < steps / 16 || bend > steps - steps / 16) return {};
  auto noise_bytes = static_cast<double>(frames[2].bytes - frames[1].bytes);
  for (std::int64_t point = 0; point < steps; ++point) {
    noise_bytes = std::max(noise_bytes, std::abs(point < bend ? below_chord(point, 0, bend)
                                                              : below_chord(point, bend, steps)));
  }
  if (below_chord(bend, 0, steps) < min_depth_to_noise * noise_bytes) return {};
  return Rise{from + bend * step,
              scaled(step, 1 + 2 * noise_bytes / (slope(bend, steps) - slope(0, bend))),
              8 * slope(bend, steps) / ratio(step, 1s)};
}

/// Watches ever longer intervals that start at `from`, until one shows a rise or `timeout` is
/// reached.
std::optional<Rise> await_rise(Trial& trial, Time from, Duration timeout) {
  for (Duration span = 30us; span < timeout; span += span / 5) {
    trial.stream().watch_until(from + span);
    if (const std::optional<Rise> rise = find_rise(trial.frames(), from, from + span)) return rise;
  }
  return {};
}

/// Waits for the sender to fall below a third of `rate`, and returns the end of the first averaging
/// interval in which it has. Returns nothing if it has not by `deadline`.
std::optional<Time> await_fall(Trial& trial, double rate, Time from, Time deadline) {
  // Average over at least the time that the largest burst takes at `rate`. A byte takes 8 s at
  // 1 bit/s.
  constexpr int largest_burst_bytes = 100'000;
  const Duration stretch = std::max<Duration>(20us, scaled(8s, largest_burst_bytes / rate));
  for (Time end = from + stretch; end < deadline + stretch; end += stretch / 4) {
    trial.stream().watch_until(end);
    if (counted_rate(trial.frames(), end - stretch, end) < rate / 3) return end;
  }
  return {};
}

/// The time between two increases that followed each other, and the rate between them.
struct Spacing {
  Sample time;
  double rate = 0;
};

/// Measures increase_period as the time between two consecutive rises, on up to four QPs in turn.
/// Rises show only below the cap on the rate, so each QP goes through rounds of a cut and an
/// increase. A cut that follows an increase lowers DCQCN's target rate, so each round's increases
/// lie further below the cap.
class IncreasePeriodProbe {
 public:
  explicit IncreasePeriodProbe(Sender& sender) : sender_(sender) {}

  Measurement measure() {
    constexpr std::size_t wanted = 7;
    for (int qp = 0; qp < 4 && spacings_.size() < wanted; ++qp) {
      Trial trial(sender_, {.mtu = sender_.timing_mtu, .at_full_rate = false});
      std::optional<double> rate = trial.initial_rate();
      for (int round = 0; round < 8 && rate > sender_.full_rate / 40 && spacings_.size() < wanted;
           ++round)
        rate = run_round(trial, rate.value_or(0));
    }
    if (std::optional<Measurement> period = agreed_period()) return *period;
    throw OutOfReach(
        "average rates do not show the steps by which the sender's rate recovers; use a card on a "
        "direct cable");
  }

 private:
  /// Cuts the sender from `rate` with CNPs, and records the spacing of the next two rises if both
  /// show. Returns the sender's rate after the round, or nothing if it did not fall and rise.
  std::optional<double> run_round(Trial& trial, double rate) {
    Time cnps_end;
    std::optional<Time> fallen;
    for (Duration cnp_duration = cnp_gap; !fallen; cnp_duration *= 2) {
      if (cnp_duration > max_cnp_duration) return {};
      const Time start = sender_.rig.port(0).earliest(/*commands=*/3);
      cnps_end = trial.send_cnps(start, std::max(cnp_duration, last_cnp_duration_));
      fallen = await_fall(trial, rate, start, cnps_end + sender_.max_delay);
      cnp_duration = last_cnp_duration_ = std::max(cnp_duration, last_cnp_duration_);
    }
    const std::optional<Rise> first = await_rise(trial, std::max(*fallen, cnps_end), rise_timeout);
    if (!first) return {};
    longest_wait_ = std::max(longest_wait_, first->at - cnps_end);
    if (first->rate_after > sender_.full_rate / 2) return first->rate_after;

    const std::optional<Rise> second =
        await_rise(trial, first->at + first->error, std::min(4 * longest_wait_, rise_timeout));
    if (!second) return first->rate_after;
    const Duration time = second->at - first->at;
    const Duration error = first->error + second->error;
    const auto evidence = [&](const Rise& rise) {
      return evidence_of(frames_between(trial.frames(), Time(), rise.at).back());
    };
    spacings_.push_back({{time - error, time + error, {evidence(*first), evidence(*second)}},
                         counted_rate(trial.frames(), first->at, second->at)});
    return second->rate_after;
  }

  /// Returns the median spacing if it is the period of a timer. That takes three checks. Most
  /// spacings must agree with the median. They must do so at clearly different rates, which rules
  /// out DCQCN's byte counter. And the median must not be much longer than the longest wait from
  /// the end of the CNPs to the first rise: that wait is about one period, so a longer spacing
  /// means that rises were missed.
  std::optional<Measurement> agreed_period() {
    if (spacings_.empty()) return {};
    std::ranges::sort(spacings_, {}, [](const Spacing& one) { return one.time.middle(); });
    const Sample median_spacing = spacings_[spacings_.size() / 2].time;
    std::vector<Spacing> agreeing;
    std::ranges::copy_if(spacings_, std::back_inserter(agreeing), [&](const Spacing& one) {
      return std::chrono::abs(one.time.middle() - median_spacing.middle()) <
             median_spacing.middle() / 8;
    });
    const auto [slowest, fastest] = std::ranges::minmax(agreeing, {}, &Spacing::rate);
    if (agreeing.size() < 4 || 3 * agreeing.size() < 2 * spacings_.size() ||
        fastest.rate < 1.5 * slowest.rate || median_spacing.middle() > longest_wait_ * 3 / 2)
      return {};
    return time_between(
        std::min(median_spacing.low, agreeing.front().time.middle()), median_spacing.middle(),
        std::max(median_spacing.high, agreeing.back().time.middle()), median_spacing.evidence);
  }

  Sender& sender_;
  /// For how long CNPs had to be sent to bring the rate down in the last round.
  Duration last_cnp_duration_{};
  /// The longest time so far from the end of the CNPs to the next rise.
  Duration longest_wait_{};
  std::vector<Spacing> spacings_;
};

/// Measures an upper bound on cnp_reaction. It is only a bound, because frames that are queued in
/// the switch hide a cut until they have drained. Returns nothing if continuous CNPs do not slow
/// the sender.
std::optional<Measurement> bound_reaction(Sender& sender) {
  Trial trial(sender, {.mtu = sender.timing_mtu, .at_full_rate = false});
  const Time end = trial.send_cnps(trial.start(), max_cnp_duration);
  const std::optional<Time> fallen = await_fall(trial, sender.full_rate, trial.start(), end);
  if (!fallen) return {};
  sender.max_delay = *fallen - trial.start();
  return time_between({}, sender.max_delay / 2, sender.max_delay,
                      {evidence_of(trial.stream().await_sent(trial.start())),
                       evidence_of(frames_between(trial.frames(), Time(), *fallen).back())});
}

/// Returns the throughput in bit/s that the switch allows a sender that gets no CNP.
double capped_rate(Rig& rig, std::uint32_t mtu) {
  SenderStream stream(rig, {.mtu = mtu});
  const Time from = stream.frames().front().at + 100us;
  stream.watch_until(from + 500us);
  const double rate = counted_rate(stream.frames(), from, from + 500us);
  if (rate == 0) throw OutOfReach("the switch in between let no steady stream through");
  return rate;
}

}  // namespace

Measurement increase_period_from_averages(Sender& sender) {
  return attempt([&] { return IncreasePeriodProbe(sender).measure(); });
}

Fingerprint measure_through_switch(Rig& rig) {
  using namespace trait;
  Sender sender{.rig = rig, .noise = rig.lag().receiving + 1us};
  sender.full_rate = capped_rate(rig, sender.timing_mtu);
  Fingerprint found;
  for (const Trait trait :
       TraitList{sender_cnp_reaction, sender_first_cut, sender_cut_period, sender_increase_period,
                 sender_additive_step, sender_min_rate, sender_rate_scope}) {
    found[trait] =
        Measurement::failed("a switch in between hides it from average rates; use a direct cable",
                            Absence::unreachable);
  }
  const std::optional<Measurement> reaction = bound_reaction(sender);
  if (!reaction) {
    // `Beyond` stands for "never": the sender does not react to CNPs at all.
    if (!is_slowed_by_cnps(sender)) found[sender_cnp_reaction] = Measurement::exactly(Beyond{});
    return found;
  }
  found[sender_cnp_reaction] = *reaction;
  const Measurement period = increase_period_from_averages(sender);
  Measurement floor = attempt([&] { return measure_non_dcqcn_min_rate(sender); });
  // If no steady minimum rate was found, CNPs may be cutting a window and not a rate. Such a sender
  // has no increase_period or min_rate, so report neither.
  if (!floor.value) return found;
  // If an increase can come between two cuts, the rate may have settled above the true minimum. The
  // measured rate is then only an upper bound.
  if (!period.value || period.interval.low <= sender_cut_period.range.high)
    floor.interval.low = std::min(floor.interval.low, sender_min_rate.range.low);
  found[sender_increase_period] = period;
  found[sender_min_rate] = std::move(floor);
  return found;
}

}  // namespace rocelab::dcqcn
