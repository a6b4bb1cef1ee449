// Recognises senders whose congestion control is not DCQCN on a rate, and measures what they have.

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include "mechanisms/congestion_control/probe/rate_control.hpp"
#include "mechanisms/congestion_control/traits.hpp"

namespace rocelab::dcqcn {
namespace {

/// Returns the curve of the sender's rate if continuous CNPs slow it, and nothing otherwise. A long
/// round trip makes a delay-based sender slow and erratic even without CNPs. `needs_deep_cut`
/// guards against that: the CNPs must then cut the rate to a quarter, and the rate without them
/// must be at least a fifth of the full rate.
std::optional<Curve> curve_if_slowed(Sender& sender, bool needs_deep_cut = false) {
  Curve curve;
  const auto late_rate = [&](bool with_cnps) {
    Trial trial(sender, {.at_full_rate = false});
    const Time end = trial.start() + reaction_timeout + 1ms;
    if (with_cnps) trial.send_cnps(trial.start(), end - trial.start());
    trial.stream().watch_until(end);
    if (with_cnps) curve = rate_curve(trial.frames(), trial.start());
    return counted_rate(trial.frames(), end - 1ms, end);
  };
  const double throttled = late_rate(/*with_cnps=*/true);
  if (throttled > 0.97 * sender.full_rate) return {};
  // A sender that follows the round trip time may change its rate by itself.
  sender.rig.loop().run_for(100ms);
  const double usual = late_rate(/*with_cnps=*/false);
  if (throttled > 0.85 * usual) return {};
  if (needs_deep_cut && (throttled > usual / 4 || usual < sender.full_rate / 5)) return {};
  return curve;
}

/// Like `curve_if_slowed`, but tries longer round trips if CNPs have no effect on a short one. On
/// return, `late` still delays the ACKs, for the measurements that follow.
std::optional<Curve> slowed_at_any_round_trip(Sender& sender, std::optional<LateAcks>& late) {
  std::optional<Curve> curve = curve_if_slowed(sender);
  sender.keeps_state = false;
  // A window that CNPs have cut may still fill a short cable, but not a longer round trip.
  late.emplace(sender.rig, curve ? 2us : 20us);
  if (!curve) curve = curve_if_slowed(sender);
  if (!curve) {
    // A window of 512 large packets lasts for 170 us at 100 Gb/s. The engine must also have room
    // to hold back an ACK for every packet.
    const auto held_bytes =
        static_cast<std::int64_t>(Port::max_answers * 3 / 4 * sender.rig.capabilities().mtu(1024));
    late.emplace(sender.rig, std::min<Duration>(200us, sender.time_of(held_bytes)));
    try {
      curve = curve_if_slowed(sender, /*needs_deep_cut=*/true);
    } catch (const Wedged&) {
      // Its QP may give up on ACKs that are this late, which says nothing about CNPs.
      curve.reset();
    }
  }
  return curve;
}

/// Measures the minimum rate, or returns nothing if CNPs seem to cut a window. The sender may act
/// only once a round trip, so the ACKs are delayed to put several CNPs in each. Two delays are
/// tried, because a window gives a rate that depends on the round trip.
std::optional<Measurement> min_rate_unless_window(Sender& sender) {
  const auto floor_with = [&](Duration ack_delay) {
    const LateAcks late(sender.rig, ack_delay);
    return measure_min_rate(sender, 1ms, cnp_gap);
  };
  Measurement first = floor_with(4us);
  const double rate = magnitude(first.interval.high).value_or(0);
  if (rate > sender.full_rate / 2) return {};
  const Measurement second = floor_with(12us + 2 * sender.rig.cable_delay());
  if (std::abs(magnitude(second.interval.high).value_or(0) - rate) > rate / 50) return {};
  return first;
}

Measurement window_has_no_min_rate() {
  return Measurement::failed(
      "the sender's lowest rate depends on the round trip, as it does if CNPs cut a window",
      Absence::unknown_behaviour);
}

}  // namespace

Measurement measure_non_dcqcn_min_rate(Sender& sender) {
  return min_rate_unless_window(sender).value_or(window_has_no_min_rate());
}

bool cuts_a_window(Sender& sender, const Cut& cut) {
  const Duration ack_delay = 6us + sender.rig.cable_delay();
  const auto longest_gap = [&](Duration delay, bool with_cnp) {
    const LateAcks late(sender.rig, delay);
    Trial trial(sender, {.at_full_rate = false});
    if (with_cnp) trial.send_cnps(trial.start());
    const Time until = trial.start() + 2 * cut.first_gap + 3 * ack_delay + 20us;
    trial.stream().watch_until(until);
    const Frames frames = frames_between(trial.frames(), trial.start(), until);
    Duration longest{};
    for (std::size_t index = 1; index < frames.size(); ++index)
      longest = std::max(longest, frames[index].at - frames[index - 1].at);
    return longest;
  };
  for (int tries = 0; tries < 4; ++tries) {
    const Duration gap = longest_gap(ack_delay, /*with_cnp=*/true) - 100ns;
    // A fixed window, which CNPs leave alone, also causes gaps when ACKs are late.
    if (gap < longest_gap({}, /*with_cnp=*/true) * 3 / 2 ||
        gap < longest_gap(ack_delay, /*with_cnp=*/false))
      return false;
  }
  return true;
}

bool is_slowed_by_cnps(Sender& sender) {
  std::optional<LateAcks> late;
  return slowed_at_any_round_trip(sender, late).has_value();
}

Fingerprint measure_non_dcqcn_sender(Sender& sender, const std::string& why) {
  using namespace trait;
  std::optional<LateAcks> late;
  const std::optional<Curve> curve = slowed_at_any_round_trip(sender, late);
  // `Beyond` stands for "never": the sender does not react to CNPs at all.
  if (!curve) return {{sender_cnp_reaction, Measurement::exactly(Beyond{})}};

  Fingerprint found;
  for (const Trait trait : TraitList{sender_cnp_reaction, sender_first_cut, sender_cut_period,
                                     sender_increase_period, sender_additive_step}) {
    found[trait] = Measurement::failed(
        fmt::format(
            "CNPs slow the sender, but {}, so its congestion control is not DCQCN on a rate", why),
        Absence::unknown_behaviour, *curve);
  }
  sender.max_delay = reaction_timeout;
  found[sender_rate_scope] = measure_rate_scope(sender);
  bool has_window = false;
  found[sender_min_rate] = attempt([&] {
    const std::optional<Measurement> floor = min_rate_unless_window(sender);
    has_window = !floor;
    return floor.value_or(window_has_no_min_rate());
  });
  late.reset();
  if (has_window) {
    found[sender_cnp_reaction] = attempt([&] {
      return measure_window_reaction(sender, reaction_timeout).value_or(found[sender_first_cut]);
    });
  }
  return found;
}

}  // namespace rocelab::dcqcn
