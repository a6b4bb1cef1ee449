#pragma once

#include "mechanisms/congestion_signals/probe/congestion_peer.hpp"

namespace rocelab::signals {

/// What a sender sent during a "silence", in which the tester withholds all ACKs. The sender then
/// has no round trip to react to, and both kinds of limit show: a rate limit spaces the frames out,
/// and a window stops them.
struct Silence {
  Time start;
  /// The silence ends early if the sender times out, since retransmissions say nothing about its
  /// limits.
  Time end;
  /// The time of each frame, relative to the first frame.
  std::vector<Duration> frames;
  /// The packets that were unacknowledged at the start, and at the end.
  std::int64_t initial_in_flight = 0;
  std::int64_t final_in_flight = 0;
  /// The longest gap between two frames, and the time from the last frame to the end.
  Duration longest_gap{};
  Duration final_idle{};
  /// The sender's last frame ended a message. It may have run out of messages and not of window, so
  /// `final_in_flight` may depend on where in a message the silence began.
  bool ends_with_message = false;

  /// Whether the sender had stopped by the end, if it normally idles for up to `usual_gap`.
  bool ends_idle(Duration usual_gap) const;
  /// Whether the sender sent clearly less than in `control`: fewer frames up to some point in time,
  /// or fewer packets in flight when it stopped.
  bool is_slower_than(const Silence& control) const;
};

/// How a sender behaves at one MTU, with prompt ACKs and no congestion signal.
struct Baseline {
  std::uint32_t mtu = 0;
  /// The mean time from one frame to the next, and the 95th percentile of that time.
  Duration gap{};
  Duration usual_gap{};
  /// The round trip of a prompt ACK, with an allowance for the sender's own latency.
  Duration round_trip{};
  /// How long a silence lasts, and what the sender did in one.
  Duration silence_length{};
  Silence silence;
  /// The sender began fast and then slowed down, with no window to explain that.
  bool slows_by_itself = false;

  /// Whether a window, of any kind, stops the sender in a silence.
  bool has_window() const { return silence.ends_idle(silence.longest_gap); }
  /// How many frames the sender sends in `time` at its baseline rate.
  double frames_in(Duration time) const { return time / (1.0 * gap); }
};

Baseline measure_baseline(Rig& sender, std::uint32_t mtu);

/// Waits for a fresh QP to send as fast as the baseline, and returns whether it does. It may start
/// slowly, or share a rate limiter with the QPs that were slowed before it.
bool warm_up(CongestionPeer& peer, const Baseline& baseline);

/// Stops the prompt ACKs, and watches the silence.
Silence watch_silence(CongestionPeer& peer, Duration length);
/// While ACKs are withheld: acknowledges every packet once, and watches the silence after that.
Silence watch_silence_after_ack(CongestionPeer& peer, Duration length);

}  // namespace rocelab::signals
