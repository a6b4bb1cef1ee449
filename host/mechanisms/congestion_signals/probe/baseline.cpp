#include "mechanisms/congestion_signals/probe/baseline.hpp"

#include <algorithm>

#include "probing/experiment.hpp"

namespace rocelab::signals {
namespace {

/// A sender counts as slower if it sends less than this share of what it did without the signal.
constexpr double clearly_less = 0.8;

/// Waits for the sender to reach nearly one frame every `gap`. Returns false if it has not by the
/// end of the longest slow start.
bool reaches_rate(CongestionPeer& peer, Duration gap, Duration round_trip) {
  constexpr Duration longest_slow_start = 12ms;
  const Duration stretch = std::max(64 * gap, 8 * round_trip);
  const Time start = peer.frames().front().at;
  for (Time from = start; from < start + longest_slow_start; from += stretch) {
    peer.watch_until(from + stretch);
    if (peer.count(from, from + stretch) * gap >= 0.95 * stretch) return true;
  }
  return false;
}

/// Records a silence that begins at `start`. `acknowledged` is the last packet that was ACKed.
Silence silence_from(CongestionPeer& peer, Time start, Duration length, std::int64_t acknowledged) {
  const auto& frames = peer.frames();
  Silence silence{.start = start, .end = start + length};
  peer.watch_until(silence.end);
  // A go-back-0 sender first retransmits its message from the start, and its window does not limit
  // packets that were already acknowledged. So extend the silence until it is past those.
  const auto is_repeating = [&] {
    const std::size_t first = peer.index_at(silence.end - length / 2);
    return first < frames.size() && frames[first].packet <= acknowledged;
  };
  while (is_repeating() && !peer.first_retransmission(start))
    peer.watch_until(silence.end += length / 2);
  silence.end = std::min(silence.end, peer.first_retransmission(start).value_or(end_of_time));

  const std::size_t first = peer.index_at(start);
  const std::size_t end = peer.index_at(silence.end);
  silence.initial_in_flight = std::max<std::int64_t>(frames[first - 1].packet - acknowledged, 0);
  silence.final_in_flight = std::max<std::int64_t>(frames[end - 1].packet - acknowledged, 0);
  silence.final_idle = silence.end - std::max(start, frames[end - 1].at);
  for (std::size_t index = first; index < end; ++index)
    silence.frames.push_back(frames[index].at - frames[first].at);
  if (first < end) silence.longest_gap = peer.longest_idle(frames[first].at, frames[end - 1].at);
  silence.ends_with_message = peer.idles_between_messages(silence.end - Duration(1), silence.end);
  return silence;
}

}  // namespace

bool Silence::ends_idle(Duration usual_gap) const {
  return final_idle > std::max(4 * usual_gap, (end - start) / 8);
}

bool Silence::is_slower_than(const Silence& control) const {
  const auto is_less = [](std::int64_t count, std::int64_t expected) {
    return static_cast<double>(count + 1) < clearly_less * static_cast<double>(expected);
  };
  const bool has_shrunk = !ends_with_message && is_less(final_in_flight, control.final_in_flight);
  if (frames.empty()) return has_shrunk;
  // Compare only over at least this many frames and this much time. Anything less may be a single
  // burst, or be distorted by a single stall.
  constexpr std::int64_t fewest_frames = 32;
  constexpr Duration shortest_time = 1500ns;
  const Duration span = frames.back() + (ends_with_message ? Duration() : final_idle);
  const std::int64_t comparable =
      std::min(std::ssize(control.frames), control.final_in_flight - initial_in_flight);
  for (std::int64_t expected = fewest_frames; expected <= comparable; expected += expected / 8) {
    const Duration time = control.frames[static_cast<std::size_t>(expected - 1)];
    if (time > span) break;
    if (time < shortest_time) continue;
    if (is_less(std::ranges::upper_bound(frames, time) - frames.begin(), expected)) return true;
  }
  return has_shrunk && ends_idle(longest_gap);
}

Baseline measure_baseline(Rig& sender, std::uint32_t mtu) {
  CongestionPeer peer(sender, {.mtu = mtu});
  const auto& frames = peer.frames();
  Baseline baseline{.mtu = sender.capabilities().mtu(mtu),
                    .round_trip = 2 * sender.cable_delay() + peer.frame_time() + 2us};
  const bool at_line_rate = reaches_rate(peer, peer.frame_time(), baseline.round_trip);

  constexpr std::size_t timed_frames = 256;
  const std::size_t first = frames.size() - 1;
  if (!peer.await_frames(timed_frames, peer.soon() + answer_timeout))
    throw Wedged("the sender stopped sending, although every packet was acknowledged");
  peer.watch_until(frames[first].at + 16 * baseline.round_trip);
  std::vector<Duration> gaps;
  for (std::size_t index = first + 1; index < frames.size(); ++index)
    gaps.push_back(frames[index].at - frames[index - 1].at);
  std::ranges::sort(gaps);
  baseline.gap = (frames.back().at - frames[first].at) / std::ssize(gaps);
  baseline.usual_gap = gaps[gaps.size() * 95 / 100];

  // Long enough to fill a window of several bandwidth-delay products, yet short of most timeouts.
  baseline.silence_length = std::min<Duration>(
      std::clamp<Duration>(400us, 640 * baseline.gap, 4096 * baseline.gap), 900us);
  baseline.silence = watch_silence(peer, baseline.silence_length);

  const Duration opening_gap = (frames[timed_frames].at - frames.front().at) / timed_frames;
  const bool is_window_limited =
      baseline.has_window() &&
      baseline.silence.final_in_flight * baseline.gap < 2 * baseline.round_trip;
  baseline.slows_by_itself = !at_line_rate && !is_window_limited && baseline.gap > 2 * opening_gap;
  return baseline;
}

bool warm_up(CongestionPeer& peer, const Baseline& baseline) {
  return reaches_rate(peer, baseline.gap, baseline.round_trip);
}

Silence watch_silence(CongestionPeer& peer, Duration length) {
  const Time start = peer.soon();
  peer.withhold_acks(start);
  peer.watch_until(start);
  // Acknowledge a known packet, so that the count of packets in flight does not depend on which
  // packet last set AckReq.
  const std::int64_t last = peer.frames()[peer.index_at(start - peer.frame_time()) - 1].packet;
  peer.acknowledge(last);
  return silence_from(peer, start, length, last);
}

Silence watch_silence_after_ack(CongestionPeer& peer, Duration length) {
  const std::int64_t last = peer.highest_packet();
  return silence_from(peer, peer.acknowledge(last), length, last);
}

}  // namespace rocelab::signals
