#include "probes/sender_dcqcn.hpp"

#include <algorithm>

namespace rocelab {
namespace dcqcn {

std::vector<Step> watch_steps(Outflow& flow, Time from, Duration longest,
                              const std::function<bool(const std::vector<Step>&)>& enough) {
  for (Duration span = 8us;; span = std::min(span + span / 3, longest)) {
    flow.watch_until(from + span);
    std::vector<Step> steps = steps_in(flow.beats(), flow.noise());
    // The newest step may yet turn out to be the start of a shallower one, or to lie elsewhere.
    if (!steps.empty() &&
        flow.beats().back().at - steps.back().latest.at < 4 * steps.back().width())
      steps.pop_back();
    if (enough(steps) || span == longest) return steps;
  }
}

Sample spacing(const Step& first, const Step& second, std::int64_t periods, Rig& sender) {
  const Duration stamps = 2 * sender.port(0).resolution();
  return {std::max(second.earliest.at - first.latest.at - stamps, Duration()) / periods,
          (second.latest.at - first.earliest.at + stamps) / periods + Duration(1),
          {evidence_of(first.latest), evidence_of(second.latest)}};
}

Measurement read_sparingly(const Value& kind, const std::function<Reading()>& trial,
                           Tolerance tolerance) {
  std::vector<Reading> readings{trial(), trial(), trial()};
  const double low = std::ranges::min(readings, {}, &Reading::low).low;
  const double high = std::ranges::max(readings, {}, &Reading::high).high;
  const double allowed = tolerance.at(low);
  if (high - low > allowed / 2) {
    return read_until_tight(
        kind, [&] { return readings.empty() ? std::vector{trial()} : std::exchange(readings, {}); },
        tolerance);
  }
  // So few may all lie on one side of the truth.
  for (Reading& reading : readings) {
    reading.low -= allowed / 8;
    reading.high += allowed / 8;
  }
  return median_of(kind, std::move(readings));
}

}  // namespace dcqcn

namespace {

/// Where single frames' times say nothing, the count of them still shows a sender that goes on
/// regardless. A sender that reacts loses far more than half of its rate to so many CNPs.
bool ignores_cnps(Rig& sender) {
  constexpr Duration window = 300ms;
  for (int round = 0; round < 3; ++round) {
    Outflow flow(sender, {.mtu = 1024});
    flow.settle();
    const Time start = sender.loop().now() + window;
    flow.watch_until(flow.notify(start, 2 * window, 1ms));
    const auto frames_from = [&](Time from) {
      return beats_between(flow.beats(), from, from + window).size();
    };
    if (2 * frames_from(start + window) > frames_from(start - window)) return true;
  }
  return false;
}

std::optional<Duration> time_of(const Measurement& measurement) {
  const auto* time = measurement.value ? std::get_if<Duration>(&*measurement.value) : nullptr;
  return time != nullptr ? std::optional(*time) : std::nullopt;
}

}  // namespace

Fingerprint measure_rate_control(Rig& sender) {
  using enum Trait;
  if (sender.network().in_place) {
    throw OutOfReach(
        "the switch on the way queues the sender's frames, and hides the rate that they left at");
  }
  if (sender.through_os() && !ignores_cnps(sender))
    throw OutOfReach(
        "too coarse a clock: CNPs slow it, but an operating system's noise hides the steps");
  const std::optional<dcqcn::Cuts> cuts =
      sender.through_os() ? std::nullopt : dcqcn::measure_cuts(sender);
  if (!cuts) return {{sender_cnp_reaction, Measurement::exactly(Beyond{})}};

  Fingerprint found{{sender_cnp_reaction, cuts->reaction},
                    {sender_first_cut, cuts->first_cut},
                    {sender_cut_period, cuts->period}};
  found[sender_rate_scope] = attempt([&] { return dcqcn::measure_rate_scope(sender, *cuts); });
  const Measurement& increase = found[sender_increase_period] =
      attempt([&] { return dcqcn::measure_increase_period(sender, *cuts); });

  // These need both periods, and lack a value for whatever reason one of those does. The floor
  // shows without increases, though, and a curve of them says nothing of it.
  const std::optional<Duration> cut_period = time_of(cuts->period);
  const std::optional<Duration> increase_period = time_of(increase);
  if (!cut_period || !increase_period) {
    found[sender_additive_step] = found[sender_min_rate] = cut_period ? increase : cuts->period;
    if (cut_period && increase.lacks_for(Absence::unknown_behaviour))
      found[sender_min_rate] =
          attempt([&] { return dcqcn::measure_min_rate(sender, *cuts, *cut_period); });
    return found;
  }
  found[sender_additive_step] = attempt(
      [&] { return dcqcn::measure_additive_step(sender, *cuts, *cut_period, *increase_period); });
  found[sender_min_rate] =
      cuts->period.interval.low > increase.interval.high
          ? Measurement::failed("its rate rises between cuts", Absence::hidden)
          : attempt([&] { return dcqcn::measure_min_rate(sender, *cuts, *cut_period); });
  return found;
}

}  // namespace rocelab
