#pragma once

#include "mechanisms/congestion_signals/probe/congestion_peer.hpp"

namespace rocelab::signals {

/// What a sender sent while it got no ACK. A silence shows both of its limits, and gives it no
/// round trip to react to: a rate spaces its frames, and a window ends them.
struct Silence {
  Time start;
  /// The silence is cut short at a timeout, whose retransmissions say nothing of the limits.
  Time end;
  /// The time of each frame, from that of the first.
  std::vector<Duration> frames;
  /// The packets that were unacknowledged at the start, and at the end.
  std::int64_t first_flight = 0;
  std::int64_t flight = 0;
  /// The longest gap between two frames, and the time from the last frame to the end.
  Duration longest_gap{};
  Duration final_idle{};
  /// It stopped at the end of a message, so its flight depends on where in one the silence began.
  bool ends_with_message = false;

  /// Whether the sender had stopped by the end, if it normally idles for up to `usual_gap`.
  bool ends_idle(Duration usual_gap) const;
  /// Whether it sent clearly less than in `control`, at any time.
  bool is_slower_than(const Silence& control) const;
};

/// How a sender behaves at one MTU, with prompt ACKs and no congestion signal.
struct Baseline {
  std::uint32_t mtu = 0;
  /// The mean time from one frame to the next, and the time that 95% of the frames stay within.
  Duration gap{};
  Duration usual_gap{};
  /// The round trip of a prompt ACK, with an allowance for the sender's own latency.
  Duration round_trip{};
  /// How long a silence lasts, and what the sender did in one.
  Duration silence_length{};
  Silence silence;
  /// It began fast and then slowed, with no window to explain that.
  bool slows_by_itself = false;

  /// Whether a window, of any kind, stops the sender in a silence.
  bool has_window() const { return silence.ends_idle(silence.longest_gap); }
  /// The frames that it sends in this time.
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
