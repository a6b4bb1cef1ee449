#pragma once

#include <optional>
#include <string>
#include <vector>

#include "port/statistics.hpp"
#include "traits/trait.hpp"

namespace rocelab {

/// As seen at the tester's port.
struct Traffic {
  /// Acknowledged, and their payload.
  std::uint64_t messages = 0;
  Bytes bytes;
  /// Data packets, resent and dropped ones included.
  std::uint64_t packets = 0;
  std::uint64_t retransmitted = 0;
  std::uint64_t dropped = 0;
  std::uint64_t ce_marked = 0;
  std::uint64_t acks = 0;
  std::uint64_t sequence_naks = 0;
  std::uint64_t cnps = 0;
  /// The tester's own.
  std::uint64_t timeouts = 0;

  Traffic& operator+=(const Traffic& other);
};

struct QpResult {
  std::size_t flow = 0;
  Traffic traffic;
  /// From the run's first frame to the last ACK. Empty if the QP did not complete.
  std::optional<Duration> completion;
};

enum class Outcome : std::uint8_t {
  complete,
  /// A QP failed, or ran out of time.
  incomplete,
  /// The flows completed, but an event found no packet to act on.
  not_met,
  /// The tester's records cannot be trusted.
  invalid,
};

struct RunResult {
  Role play = Role::sender;
  Outcome outcome = Outcome::complete;
  /// One line for each reason that the outcome is not `complete`.
  std::vector<std::string> problems;
  /// From the first frame to the last ACK, or to the end of a run that did not complete.
  Duration elapsed{};
  Traffic totals;
  std::vector<QpResult> qps;
  /// How many packets each event acted on.
  std::vector<std::uint64_t> event_hits;
  /// The engine's own account of the tester's port, from before the first frame to after the last.
  Counters counters;
  Histogram round_trips;
};

/// Acknowledged payload over time.
constexpr Rate goodput(const Traffic& traffic, Duration time) {
  return time > Duration::zero() ? Rate::of(traffic.bytes, time) : Rate{};
}

}  // namespace rocelab
