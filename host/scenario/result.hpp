#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "connect/testbed.hpp"
#include "port/statistics.hpp"

namespace rocelab {

/// As seen at the ports of the tester, and of simulated devices when it is not the sender.
struct Traffic {
  /// Acknowledged. Without ACKs, those that got through whole.
  std::uint64_t messages = 0;
  /// Their payload, and the acknowledged part of each QP's unfinished message.
  Bytes bytes;
  /// Those that carry the payload, resent and dropped ones included.
  std::uint64_t packets = 0;
  std::uint64_t retransmitted = 0;
  /// By events.
  std::uint64_t dropped = 0;
  std::uint64_t ce_marked = 0;
  std::uint64_t acks = 0;
  std::uint64_t sequence_naks = 0;
  std::uint64_t rnr_naks = 0;
  std::uint64_t fatal_naks = 0;
  std::uint64_t cnps = 0;
  /// Of the tester and of simulated senders.
  std::uint64_t timeouts = 0;
};

struct TrafficField {
  const char* name;
  std::uint64_t Traffic::* member;
};

/// Every count but `bytes`.
std::span<const TrafficField> traffic_fields();

/// From a message's first bit to the last bit of the answer that completes it.
struct Latencies {
  Duration p50, p90, p99, p999, max;

  friend bool operator==(const Latencies&, const Latencies&) = default;
};

/// Of a QP, a flow or a run.
struct Figures : Traffic {
  /// From the run's first frame to the last answer. Empty if it did not complete.
  std::optional<Duration> completion;
  /// Acknowledged payload over the time from the flow's start to its completion or the run's end.
  Rate goodput;
  /// Payload that came in order, in the steady time: after the warm-up, while every QP was sending.
  std::optional<Rate> steady_goodput;
  /// Not of a QP. Fairness is Jain's index of the QPs' steady goodputs.
  std::optional<double> fairness;
  std::optional<Latencies> latency;
};

/// The first time that a QP's receiver had no buffer for a message.
struct Shortage {
  /// The messages that it had taken by then.
  std::uint64_t taken = 0;
  /// From the QP's first request to the last refusal of that message.
  Duration lasted{};
  /// Of its RNR NAKs.
  std::uint8_t syndrome = 0;
};

struct QpResult : Figures {
  std::size_t flow = 0;
  /// The wire rate of its packets in each of the run's steps.
  std::vector<Rate> rates;
  bool sent_migreq0 = false;
  std::optional<Shortage> shortage;
  /// Of its first request, as the sender sent it.
  std::optional<std::uint8_t> traffic_class;
};

struct EventResult {
  std::uint64_t hits = 0;
  /// Of the first: when, from the run's first frame; and which packet, if it was one of a QP.
  Duration time{};
  std::optional<std::size_t> qp;
  std::optional<Psn> psn;
};

struct AssertionResult {
  std::string metric;
  /// In ns, bit/s or a plain number. Empty if the run has no such figure.
  std::optional<double> value;
  bool holds = false;
  /// What was asked and what was found.
  std::string text;
};

enum class Outcome : std::uint8_t {
  complete,
  /// A QP failed, or ran out of time.
  incomplete,
  /// The flows completed, but an event could not be carried out.
  not_met,
  /// The tester's records cannot be trusted.
  invalid,
  /// All else is well, but an assert does not hold.
  failed,
};

struct RunResult {
  Play play = Play::sender;
  Outcome outcome = Outcome::complete;
  /// One line for each reason that the outcome is not `complete`.
  std::vector<std::string> problems;
  /// One line for each default that gave way to the bench or the engine.
  std::vector<std::string> notes;
  /// From the first frame to the last answer, or to the end of a run that did not complete.
  Duration elapsed{};
  Figures totals;
  std::vector<Figures> flows;
  std::vector<QpResult> qps;
  /// Of the QPs' `rates`.
  Duration step{};
  std::vector<EventResult> events;
  std::vector<AssertionResult> assertions;
  /// Of simulated switches and the tester as one. The tester's pauses and depth are not known.
  std::optional<FabricCounts> fabric;
  /// The engine's own account of the tester's first port, from before the first frame to after the
  /// last.
  Counters counters;
  Histogram round_trips;
  /// The longest that the tester's host took to react.
  Duration host_round_trip{};
};

}  // namespace rocelab
