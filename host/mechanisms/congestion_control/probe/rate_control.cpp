// Classifies a sender's response to CNPs, and measures the traits that apply to it.

#include "mechanisms/congestion_control/probe/rate_control.hpp"

#include <algorithm>

#include "mechanisms/congestion_control/traits.hpp"

namespace rocelab {
namespace dcqcn {
namespace {

using namespace trait;

/// Tests for any reaction to CNPs by counting frames, which works even with coarse timestamps. A
/// sender that reacts loses far more than half of its rate to a CNP every millisecond.
bool ignores_cnps(Rig& sender) {
  constexpr Duration window = 300ms;
  for (int round = 0; round < 3; ++round) {
    SenderStream stream(sender, {.mtu = 1024});
    stream.settle();
    const Time start = sender.loop().now() + window;
    stream.watch_until(stream.send_cnps(start, 2 * window, 1ms));
    const auto frames_from = [&](Time from) {
      return frames_between(stream.frames(), from, from + window).size();
    };
    // Compare the second window of CNPs with the window before they began.
    if (2 * frames_from(start + window) > frames_from(start - window)) return true;
  }
  return false;
}

/// Measures the rate without CNPs. A sender below the link's rate may be in a slow start.
void measure_full_rate(Sender& sender) {
  const auto link = static_cast<double>(sender.rig.port(0).rate().bits_per_second);
  SenderStream stream(sender.rig, {.mtu = 1024});
  const auto rate_after = [&](Duration warm_up, Duration span) {
    const Time from = stream.frames().front().at + warm_up + 2us;
    stream.watch_until(from + span);
    const Frames frames = frames_between(stream.frames(), from, from + span);
    return frames.size() < 2 ? 0 : RateFit(frames).rate();
  };
  sender.full_rate = rate_after({}, 100us);
  if (sender.full_rate > 0.97 * link) return;
  constexpr Duration longest_start = 8ms;
  const double late_rate = rate_after(longest_start, 1ms);
  if (late_rate == 0) throw Wedged("the sender stopped sending");
  while (sender.warm_up < longest_start && rate_after(sender.warm_up, 100us) < 0.99 * late_rate)
    sender.warm_up += 100us;
  sender.full_rate = late_rate;
}

void choose_timing_mtu(Sender& sender) {
  std::uint32_t mtu = sender.timing_mtu;
  while (mtu > 256 && sender.time_of(mtu) > 100ns) mtu /= 2;
  if (mtu != sender.timing_mtu &&
      Trial(sender, {.mtu = mtu}).initial_rate() > 0.99 * sender.full_rate)
    sender.timing_mtu = mtu;
}

/// Whether a new QP starts at the low rate to which CNPs have just brought another, or no longer
/// reacts to a lone CNP.
bool keeps_state(Sender& sender, const Cut& first) {
  if (Trial(sender, {.at_full_rate = false}).initial_rate() < 0.9 * sender.full_rate) return true;
  // A shallow cut may have been undone before the new QP started, so cut deeper and look again.
  for (Duration cnp_duration = 4us; cnp_duration < 3ms; cnp_duration *= 3) {
    Trial trial(sender, {.at_full_rate = false});
    const Time end = trial.send_cnps(trial.start(), cnp_duration) + first.first_gap;
    trial.stream().watch_until(end + 10us);
    if (counted_rate(trial.frames(), end - 10us, end + 10us) < 0.6 * sender.full_rate) break;
  }
  if (Trial(sender, {.at_full_rate = false}).initial_rate() < 0.9 * sender.full_rate) return true;
  sender.rig.loop().run_for(100ms);
  return !watch_cut(sender, 0, reaction_timeout) && !watch_cut(sender, 0, reaction_timeout);
}

std::optional<CutPeriod> fit_cut_period(Sender& sender, const FirstCuts& first,
                                        const Increases& increases) {
  if (const std::optional<Measurement> grid = cut_period_from_delays(sender, first.cuts))
    return CutPeriod{*grid};
  // Counting fails if cuts wait for a timer. A sender that keeps its state gives only one first
  // cut, which cannot rule that out, so time its cuts as a cross-check.
  const std::optional<Measurement> timed =
      sender.keeps_state ? time_cut_period(sender) : std::nullopt;
  std::optional<CutPeriod> counted = count_cut_period(sender, increases);
  // If the rate rises between cuts, they are counted from mean rates. Bursts blur those too much
  // for a sender whose trials do not start alike.
  if (counted && sender.keeps_state && sender.burst_frames > 1 &&
      time_of(counted->period) > increases.first_after)
    counted.reset();
  if (counted && (!timed || (counted->period.interval.low <= timed->interval.high &&
                             timed->interval.low <= counted->period.interval.high)))
    return counted;
  if (timed) return CutPeriod{*timed};
  if (const std::optional<Measurement> late = time_cut_period(sender)) return CutPeriod{*late};
  return {};
}

/// Whether the time from a CNP to its cut varies by more than a frame or two.
bool has_jitter(const Sender& sender) { return sender.max_delay - sender.min_delay > 500ns; }

/// Fits the period, and then tests it on a stimulus that no fit has used.
CutPeriod measure_cut_period(Sender& sender, const FirstCuts& first, const Increases& increases) {
  std::optional<CutPeriod> fitted = fit_cut_period(sender, first, increases);
  const Duration shortest = fitted ? std::get<Duration>(fitted->period.interval.low) : Duration();
  if (fitted && shortest < 240us && !cuts_more_often_than(sender, shortest)) {
    fitted->period.blurred = has_jitter(sender);
    return *fitted;
  }
  if (const auto bound = has_jitter(sender) ? bound_cut_period(sender) : std::nullopt)
    return {*bound};
  throw Unmeasurable(
      "no least time between cuts was found from 1.5us to 240us: each CNP may cause a cut, or "
      "further cuts may be too shallow to see",
      Absence::unknown_behaviour);
}

Measurement measure_dcqcn_min_rate(Sender& sender, const Increases& increases,
                                   const Measurement& cut_period) {
  if (cut_period.value && increases.period.value &&
      cut_period.interval.low > increases.period.interval.high)
    return Measurement::failed("the sender's rate rises between cuts", Absence::hidden);
  const Duration period = increases.timer.value_or(50us);
  const Duration between_cuts = time_of(cut_period).value_or(period / 2);
  // Cuts must come sooner than increases. A free-running timer also needs a few of its periods to
  // bring the target rate down.
  const Duration holding_gap = std::max((period - between_cuts) / 3, cnp_gap);
  const auto descent = std::max<Duration>(
      {1ms, 30 * std::min<Duration>(between_cuts, 200us), increases.runs_free ? 8 * period : 0ms});
  return measure_min_rate(sender, descent, holding_gap);
}

/// Withdraws first_cut, or widens its interval, if an early increase or the minimum rate may have
/// made the cut look shallower than it is.
void check_first_cut(Fingerprint& found, const Sender& sender, const FirstCuts& first,
                     const Increases& increases) {
  Measurement& share = found[sender_first_cut];
  if (first.share_read_until && (!increases.timer || increases.runs_free ||
                                 *first.share_read_until - sender.min_delay > *increases.timer)) {
    share = Measurement::failed(
        "the sender's bursts are so far apart that its rate rises before the first cut can be read",
        Absence::hidden);
    return;
  }
  const Measurement& floor = found[sender_min_rate];
  // Without a measured minimum, any rate up to the highest that the trait can take may be one.
  const Value highest = floor.value ? floor.interval.high : sender_min_rate.range.high;
  const double left = magnitude(share.interval.low).value_or(0) * sender.full_rate;
  if (left > 1.001 * magnitude(highest).value_or(0)) return;
  // The minimum rate stopped the cut, which might otherwise have gone deeper. The value stands
  // only if it is within tolerance of the deepest possible cut.
  const Value deepest = sender_first_cut.range.low;
  if (sender.rig.tolerance(sender_first_cut).widen({deepest, deepest}).holds(share.interval.high)) {
    share.interval.low = std::min(share.interval.low, deepest);
  } else if (floor.value) {
    share = Measurement::failed("hidden, because the first cut ends at sender.min_rate",
                                Absence::hidden);
  } else {
    share.interval.low = deepest;
  }
}

Fingerprint measure_cutting_sender(Sender& sender, const FirstCuts& first) {
  Fingerprint found{{sender_cnp_reaction, first.reaction}, {sender_first_cut, first.share}};
  found[sender_cnp_reaction].blurred = has_jitter(sender);
  Increases increases;
  found[sender_increase_period] = attempt([&] {
    increases = measure_increases(sender);
    return increases.period;
  });
  if (increases.timer) sender.rest = 12 * *increases.timer;
  // Without a timer, a quick increase shows a sender that acts on each round trip.
  if (!increases.has_fast_recovery && increases.first_after < 40us)
    return measure_non_dcqcn_sender(sender, "its rate rises again within a few round trips");

  CutPeriod cuts;
  cuts.period =
      attempt([&] { return (cuts = measure_cut_period(sender, first, increases)).period; });
  found[sender_cut_period] = cuts.period;
  if (sender.keeps_state) {
    // The one first cut may have waited for a timer, which other cuts meet at other phases.
    const Duration wait = time_of(cuts.period).value_or(10us);
    sender.min_delay = std::max(sender.min_delay - wait, Duration());
    sender.max_delay += wait;
  }
  found[sender_additive_step] =
      increases.period.value
          ? attempt([&] { return measure_additive_step(sender, increases, cuts); })
          : found[sender_increase_period];
  found[sender_rate_scope] = measure_rate_scope(sender);
  found[sender_min_rate] = attempt([&] {
    return increases.has_fast_recovery ? measure_dcqcn_min_rate(sender, increases, cuts.period)
                                       : measure_non_dcqcn_min_rate(sender);
  });
  check_first_cut(found, sender, first, increases);
  return found;
}

Fingerprint classify_and_measure(Rig& rig) {
  if (!rig.capabilities().precise_timestamps) {
    if (ignores_cnps(rig)) return {{sender_cnp_reaction, Measurement::exactly(Beyond{})}};
    throw OutOfReach(
        "too coarse a clock: CNPs slow the sender, but operating system noise hides the steps");
  }
  if (!rig.capabilities().direct_cable) return measure_through_switch(rig);
  Sender sender{.rig = rig};
  measure_full_rate(sender);
  choose_timing_mtu(sender);
  const std::string falls_without_cnps = "its rate also falls without them";
  if (watch_cut(sender, 0, 100us, /*with_cnp=*/false))
    return measure_non_dcqcn_sender(sender, falls_without_cnps);
  const std::optional<Cut> cut = watch_cut(sender, 0, reaction_timeout);
  if (!cut) return measure_non_dcqcn_sender(sender, "a lone CNP causes no lasting cut");
  sender.max_delay = cut->first_gap;
  if (cuts_a_window(sender, *cut))
    return measure_non_dcqcn_sender(sender, "what they cut is a window");
  sender.keeps_state = keeps_state(sender, *cut);
  if (!sender.keeps_state && watch_cut(sender, 0, cut->first_gap + 20us, /*with_cnp=*/false))
    return measure_non_dcqcn_sender(sender, falls_without_cnps);
  return measure_cutting_sender(sender, measure_first_cuts(sender, *cut));
}

Fingerprint measure_rate_control(Rig& rig) {
  Fingerprint found = classify_and_measure(rig);
  // A polling core blurs the small steps of rate that these fits rest on, so a failed fit there
  // says nothing of the sender.
  for (auto& [trait, measurement] : found) {
    if (!rig.max_lateness() || !measurement.is_absent(Absence::unknown_behaviour)) continue;
    measurement.absence = Absence::unreachable;
    measurement.reason += ", or the tester's polling core is too imprecise to show it";
  }
  return found;
}

}  // namespace

std::optional<Duration> time_of(const Measurement& measurement) {
  const auto* time = measurement.value ? std::get_if<Duration>(&*measurement.value) : nullptr;
  return time != nullptr ? std::optional(*time) : std::nullopt;
}

Measurement time_between(Duration low, Duration likely, Duration high,
                         std::vector<Evidence> evidence) {
  Measurement found = median_of({{std::max(low, Duration()), high, std::move(evidence)}});
  found.value =
      Duration(std::chrono::round<std::chrono::nanoseconds>(std::clamp(likely, low, high)));
  return found;
}

}  // namespace dcqcn

std::vector<Experiment> congestion_control_experiments() {
  return {{.traits = {trait::sender_cnp_reaction, trait::sender_first_cut, trait::sender_cut_period,
                      trait::sender_increase_period, trait::sender_additive_step,
                      trait::sender_min_rate, trait::sender_rate_scope},
           .perform = dcqcn::measure_rate_control,
           .needs = {Need::full_rate_sender},
           .traffic = "The sender streams at its line rate, and the tester sends it CNPs."}};
}

}  // namespace rocelab
