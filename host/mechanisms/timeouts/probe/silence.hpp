#pragma once

#include "probing/trace.hpp"

// The stimulus of every experiment on timeouts: a fresh QP sends one packet, and hears nothing.
namespace rocelab {

/// How long to wait for a first retransmission: five times the largest ack_timeout.
inline constexpr Duration max_first_timeout = 10s;

/// How the tester's watch of a QP ended. A QP that has fallen silent is sent a late ACK, which
/// makes it send its next message unless it has failed.
enum class Ending : std::uint8_t {
  /// The QP ignored the late ACK.
  gave_up,
  /// The QP accepted the late ACK.
  waiting,
  /// The QP was still retransmitting when it reached a limit of the SilencePlan.
  cut_off,
};

/// What one QP did with its unacknowledged packet.
struct TimeoutSeries {
  /// The original packet, and then its retransmissions.
  std::vector<TracedPacket> copies;
  Ending ending = Ending::cut_off;
  /// The time from the first transmission to the late ACK, at the sender's port.
  Duration acked_after{};
  /// The largest error of a time between two copies, in either direction.
  Duration error{};
  /// How much later than `acked_after` the ACK may have arrived.
  Duration ack_lateness{};
  /// When the tester started the QP. The QPs of one real host's workload all start together.
  Time start;

  std::size_t retransmissions() const { return copies.size() - 1; }
  /// Returns the timeout before a retransmission, which is counted from 1.
  Duration wait(std::size_t retransmission) const {
    return copies.at(retransmission).first_bit - copies[retransmission - 1].last_bit;
  }
  Duration longest_wait() const;
  /// Returns the time from the first copy to the last.
  Duration duration() const { return copies.back().first_bit - copies.front().first_bit; }
  std::vector<Evidence> first_and_last_copy() const;
};

/// How to set up the QPs, and how long to watch each.
struct SilencePlan {
  unsigned timeout_code = standard_timeout_code;
  /// A QP is cut off at the retransmission that reaches either limit.
  std::size_t max_retransmissions = 1;
  Duration max_duration = Duration::max();
  /// A QP counts as silent after four times the longest timeout so far, or after `first_wait` if it
  /// has not retransmitted yet, but never sooner than `min_silence`.
  Duration first_wait = max_first_timeout;
  Duration min_silence{};
  /// The QPs' starts are spread over this time, so that they meet a free-running timer at every
  /// phase. A real host starts them when it is ready.
  Duration start_spread{};
};

/// Returns how many QPs run side by side on this sender.
std::size_t qps_per_trial(const Rig& sender);

/// Withholds the ACKs of `count` fresh QPs, in as many trials as that takes. A QP that sends
/// nothing has no series. Throws Wedged if no QP of a trial sends.
std::vector<TimeoutSeries> withhold_acks(Rig& sender, const SilencePlan& plan, std::size_t count);

/// Like `withhold_acks`, with one QP for each of `delays`. Its ACK comes that long after its first
/// transmission, and the plan's limits do not apply.
std::vector<TimeoutSeries> delay_acks(Rig& sender, const SilencePlan& plan,
                                      const std::vector<Duration>& delays);

}  // namespace rocelab
