#pragma once

#include "mechanisms/congestion_signals/probe/baseline.hpp"

namespace rocelab::signals {

/// What each point of a response curve measures. There is one point at each of the stimulus's
/// `edges` except the first.
enum class Response : std::uint8_t {
  /// The mean rate since the edge before.
  rate,
  /// The mean rate since the first edge, which suits very low rates.
  cumulative_rate,
  /// The share of its rate that the sender keeps in its sharpest cut, for a CNP at this edge.
  kept_share,
};

/// A standard stimulus, and the times at which the sender's response is read.
struct Stimulus {
  std::string name;
  /// Applies the stimulus to a QP that has warmed up, or schedules it. Returns the time from which
  /// `edges` count, or nothing if the stimulus failed, as when a NAK draws no retransmission.
  std::function<std::optional<Time>(CongestionPeer&)> apply;
  /// The boundaries of the intervals in which the response is read.
  std::vector<Duration> edges;
  Response response = Response::rate;
  /// The curve ends early once the sender has sent as much as the link carries in this time.
  Duration budget = 4ms;
  /// Whether the sender is given an MTU of 1,024 in place of its largest, for finer counts.
  bool short_frames = false;
  /// The QP need not reach its baseline rate first, because the stimulus overrides any earlier
  /// limit.
  bool from_any_rate = false;
  double tolerance = 0.05;
};

/// What is known of a sender before its responses are recorded.
struct SenderKind {
  /// Whether each of these three signals slows the sender.
  bool cnp = false;
  bool delay = false;
  bool loss = false;
  bool has_window = false;
};

/// Returns the four stimuli that every sender gets, and those that explore the signals to which
/// this one reacts. They are in the order in which they must be given.
std::vector<Stimulus> stimuli_for(const SenderKind& kind);

}  // namespace rocelab::signals
