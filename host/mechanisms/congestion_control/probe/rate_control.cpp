#include "mechanisms/congestion_control/probe/rate_control.hpp"

#include <algorithm>

#include "mechanisms/congestion_control/traits.hpp"

namespace rocelab {
namespace dcqcn {

std::vector<RateStep> watch_steps(SenderStream& stream, Time from, Duration timeout,
                                  const std::function<bool(const std::vector<RateStep>&)>& enough) {
  for (Duration span = 8us;; span = std::min(span + span / 3, timeout)) {
    stream.watch_until(from + span);
    std::vector<RateStep> steps = steps_in(stream.frames(), stream.noise());
    // A very recent step is not yet reliable: more frames may change its size or its position.
    if (!steps.empty() &&
        stream.frames().back().at - steps.back().latest.at < 4 * steps.back().width())
      steps.pop_back();
    if (enough(steps) || span == timeout) return steps;
  }
}

Sample spacing(const RateStep& first, const RateStep& second, std::int64_t periods, Rig& sender) {
  const Duration clock_error = 2 * sender.port(0).resolution();
  return {std::max(second.earliest.at - first.latest.at - clock_error, Duration()) / periods,
          (second.latest.at - first.earliest.at + clock_error) / periods + Duration(1),
          {evidence_of(first.latest), evidence_of(second.latest)}};
}

Measurement read_three_or_until_tight(const Value& prototype, const std::function<Reading()>& trial,
                                      Tolerance tolerance) {
  std::vector<Reading> readings{trial(), trial(), trial()};
  const double low = std::ranges::min(readings, {}, &Reading::low).low;
  const double high = std::ranges::max(readings, {}, &Reading::high).high;
  const double allowed_error = tolerance.at(low);
  if (high - low > allowed_error / 2) {
    return read_until_tight(
        prototype,
        [&] { return readings.empty() ? std::vector{trial()} : std::exchange(readings, {}); },
        tolerance);
  }
  // All three readings may lie on one side of the true value, so their bounds are widened.
  for (Reading& reading : readings) {
    reading.low -= allowed_error / 8;
    reading.high += allowed_error / 8;
  }
  return median_of(prototype, std::move(readings));
}

}  // namespace dcqcn

namespace {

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

std::optional<Duration> time_of(const Measurement& measurement) {
  const auto* time = measurement.value ? std::get_if<Duration>(&*measurement.value) : nullptr;
  return time != nullptr ? std::optional(*time) : std::nullopt;
}

Fingerprint measure_rate_control(Rig& sender) {
  using namespace trait;
  // With coarse timestamps, a count of frames can still show that CNPs have no effect.
  const bool can_time_frames = sender.capabilities().precise_timestamps;
  if (!can_time_frames && !ignores_cnps(sender))
    throw OutOfReach(
        "too coarse a clock: CNPs slow the sender, but operating system noise hides the steps");
  const std::optional<dcqcn::Cuts> cuts =
      can_time_frames ? dcqcn::measure_cuts(sender) : std::nullopt;
  if (!cuts) return {{sender_cnp_reaction, Measurement::exactly(Beyond{})}};

  Fingerprint found{{sender_cnp_reaction, cuts->reaction},
                    {sender_first_cut, cuts->first_cut},
                    {sender_cut_period, cuts->period}};
  found[sender_rate_scope] = attempt([&] { return dcqcn::measure_rate_scope(sender, *cuts); });
  const Measurement& increase = found[sender_increase_period] =
      attempt([&] { return dcqcn::measure_increase_period(sender, *cuts); });

  // The additive step and the minimum rate need both periods, and inherit the reason why one is
  // missing. The exception is a sender whose increases are unlike DCQCN's: its minimum rate can
  // still be measured, since that takes only cuts.
  const std::optional<Duration> cut_period = time_of(cuts->period);
  const std::optional<Duration> increase_period = time_of(increase);
  if (!cut_period || !increase_period) {
    found[sender_additive_step] = found[sender_min_rate] = cut_period ? increase : cuts->period;
    if (cut_period && increase.is_absent(Absence::unknown_behaviour))
      found[sender_min_rate] =
          attempt([&] { return dcqcn::measure_min_rate(sender, *cuts, *cut_period); });
    return found;
  }
  found[sender_additive_step] = attempt(
      [&] { return dcqcn::measure_additive_step(sender, *cuts, *cut_period, *increase_period); });
  found[sender_min_rate] =
      cuts->period.interval.low > increase.interval.high
          ? Measurement::failed("the sender's rate rises between cuts", Absence::hidden)
          : attempt([&] { return dcqcn::measure_min_rate(sender, *cuts, *cut_period); });
  return found;
}

}  // namespace

std::vector<Experiment> congestion_control_experiments() {
  return {{.traits = {trait::sender_cnp_reaction, trait::sender_first_cut, trait::sender_cut_period,
                      trait::sender_increase_period, trait::sender_additive_step,
                      trait::sender_min_rate, trait::sender_rate_scope},
           .perform = measure_rate_control,
           .needs = {Need::direct_cable},
           .traffic = "The sender streams at its line rate, and the tester sends it CNPs."}};
}

}  // namespace rocelab
