// Measures cnp_reaction on a sender whose CNPs cut a window.
//
// On a short cable, a window can be cut by half and still fill the link. So the tester delays its
// ACKs until the window only just does. The sender then stops as soon as the window is cut.

#include <algorithm>

#include "mechanisms/congestion_control/probe/rate_control.hpp"

namespace rocelab::dcqcn {
namespace {

/// Many packets are in flight at this ACK delay, and a delay-based sender does not yet mind it.
constexpr Duration harmless_delay = 8us;
constexpr Duration longest_ack_delay = 500us;

/// Sends a new QP one CNP, or none, and returns when it first stops within `timeout`.
std::optional<Sample> await_stop(Sender& sender, Duration ack_delay, Duration timeout,
                                 bool with_cnp) {
  const LateAcks late(sender.rig, ack_delay);
  Trial trial(sender, {.mtu = sender.timing_mtu, .at_full_rate = false});
  trial.stream().await_frames(3);
  const Duration frame = sender.time_of(trial.frames()[2].bytes - trial.frames()[1].bytes);
  // The window must be full before the CNP comes.
  const Time at = trial.start() + 2 * ack_delay + scaled(frame, spread_fraction(sender.trials));
  TracedPacket cnp{.first_bit = at, .last_bit = at};
  if (with_cnp) {
    trial.send_cnps(at);
    cnp = trial.stream().await_sent(at);
  }
  std::size_t next = frames_between(trial.frames(), Time(), at).size();
  for (Time until = at; until < at + timeout + 2 * ack_delay;) {
    trial.stream().watch_until(until += 10us);
    for (const Frames frames = trial.frames(); next < frames.size(); ++next) {
      const StreamFrame& last = frames[next - 1];
      if (frames[next].at < at ||
          frames[next].at - last.at < frame + std::max<Duration>(frame, 100ns))
        continue;
      // The frame that was on its way at the cut may still have left.
      const Time due = std::max(last.at + frame, cnp.last_bit + 2 * sender.rig.cable_delay());
      Sample sample = delay_between(cnp, {.first_bit = due}, sender.rig);
      sample.low = std::max(sample.low - 2 * frame, Duration());
      sample.evidence.back() = evidence_of(last);
      return sample;
    }
  }
  return {};
}

/// Returns nearly the longest ACK delay at which the sender never stops by itself.
Duration longest_smooth_delay(Sender& sender) {
  const auto stops = [&](Duration delay) {
    return await_stop(sender, delay, 20us, /*with_cnp=*/false).has_value();
  };
  Duration low{};
  Duration high = harmless_delay;
  while (high < longest_ack_delay && !stops(high)) low = std::exchange(high, 2 * high);
  for (int step = 0; step < 6; ++step) {
    const Duration middle = (low + high) / 2;
    (stops(middle) ? high : low) = middle;
  }
  return low * 49 / 50;
}

}  // namespace

std::optional<Measurement> measure_window_reaction(Sender& sender, Duration timeout) {
  for (const bool is_first : {true, false}) {
    const Duration delay = is_first ? harmless_delay : longest_smooth_delay(sender);
    const std::optional<Sample> first = await_stop(sender, delay, timeout, /*with_cnp=*/true);
    if (!first) continue;
    const Duration soon = 2 * first->high + 20us;
    if (await_stop(sender, delay, soon, /*with_cnp=*/false)) continue;
    std::vector<Sample> samples;
    for (int tries = 0; tries < 20 && samples.size() < 16; ++tries) {
      if (std::optional<Sample> sample = await_stop(sender, delay, soon, /*with_cnp=*/true))
        samples.push_back(std::move(*sample));
    }
    if (samples.size() == 16) return median_of(std::move(samples));
  }
  return {};
}

}  // namespace rocelab::dcqcn
