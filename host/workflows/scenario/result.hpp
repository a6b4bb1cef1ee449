#pragma once

#include <array>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "engine/statistics.hpp"
#include "testbed/testbed.hpp"

namespace rocelab {

/// Counts of a run's traffic. They are taken at the tester's ports and, unless the tester is the
/// sender, at the ports of simulated devices.
struct Traffic {
  /// Acknowledged messages. On UC and UD, the messages that arrived intact.
  std::uint64_t messages = 0;
  /// The payload of those messages, plus the acknowledged part of each QP's unfinished message.
  Bytes bytes;
  /// Payload packets, including retransmitted and dropped ones.
  std::uint64_t packets = 0;
  std::uint64_t retransmitted = 0;
  /// Payload packets dropped by the scenario's events.
  std::uint64_t dropped = 0;
  std::uint64_t ce_marked = 0;
  std::uint64_t acks = 0;
  std::uint64_t sequence_naks = 0;
  std::uint64_t rnr_naks = 0;
  std::uint64_t fatal_naks = 0;
  std::uint64_t cnps = 0;
  /// ACK timeouts. They are known only for the tester and for simulated senders.
  std::uint64_t timeouts = 0;
};

struct TrafficField {
  const char* name;
  std::uint64_t Traffic::* member;
};

/// The name and member of every counter in Traffic except `bytes`.
inline std::span<const TrafficField> traffic_fields() {
  static constexpr auto fields =
      std::to_array<TrafficField>({{"messages", &Traffic::messages},
                                   {"packets", &Traffic::packets},
                                   {"retransmitted", &Traffic::retransmitted},
                                   {"dropped", &Traffic::dropped},
                                   {"ce_marked", &Traffic::ce_marked},
                                   {"acks", &Traffic::acks},
                                   {"sequence_naks", &Traffic::sequence_naks},
                                   {"rnr_naks", &Traffic::rnr_naks},
                                   {"fatal_naks", &Traffic::fatal_naks},
                                   {"cnps", &Traffic::cnps},
                                   {"timeouts", &Traffic::timeouts}});
  return fields;
}

/// Percentiles of message latency, from a message's first bit to the last bit of the ACK or
/// response that completes it.
struct Latencies {
  Duration p50, p90, p99, p999, max;

  friend bool operator==(const Latencies&, const Latencies&) = default;
};

/// The metrics of a QP, of a flow, or of a whole run.
struct Figures : Traffic {
  /// The time from the run's first frame to the last ACK or response. Empty if the traffic did not
  /// complete.
  std::optional<Duration> completion;
  /// Acknowledged payload over the time from the flow's start to its completion or the run's end.
  Rate goodput;
  /// The rate of in-order payload in the steady state: after the warm-up, while every QP was
  /// sending.
  std::optional<Rate> steady_goodput;
  /// Jain's index of the QPs' steady goodputs. Empty for a single QP's own metrics, as is
  /// `latency`.
  std::optional<double> fairness;
  std::optional<Latencies> latency;
};

/// The first time that a QP's responder had no receive buffer, and sent RNR NAKs.
struct BufferShortage {
  /// How many messages the responder had accepted before that.
  std::uint64_t accepted_messages = 0;
  /// The time from the QP's first request to the last RNR NAK of the refused message.
  Duration duration{};
  /// The AETH syndrome of the RNR NAKs, which includes the RNR timer.
  std::uint8_t syndrome = 0;
};

struct QpResult : Figures {
  /// The index of the QP's flow in the scenario.
  std::size_t flow = 0;
  /// The QP's wire rate in each interval of RunResult::step.
  std::vector<Rate> rates;
  /// Whether any of the sender's requests had the BTH's MigReq bit clear.
  bool sent_migreq0 = false;
  std::optional<BufferShortage> shortage;
  /// The traffic class that the sender put on its first request.
  std::optional<std::uint8_t> traffic_class;
};

struct EventResult {
  /// How many times the event fired.
  std::uint64_t hits = 0;
  /// The time of the first hit, from the run's first frame. The QP and PSN are set if it hit a
  /// packet.
  Duration time{};
  std::optional<std::size_t> qp;
  std::optional<Psn> psn;
};

struct AssertionResult {
  std::string metric;
  /// In ns, bit/s or a plain number. Empty if the run has no value for the metric.
  std::optional<double> value;
  bool holds = false;
  /// A message with the bounds and the measured value.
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
  /// The flows completed and the events fired, but an assertion does not hold.
  failed,
};

struct RunResult {
  Play play = Play::sender;
  Outcome outcome = Outcome::complete;
  /// One line for each reason that the outcome is not `complete`.
  std::vector<std::string> problems;
  /// One message for each default that was changed to suit the bench or the engine.
  std::vector<std::string> notes;
  /// From the first frame to the last ACK or response, or to the end of a run that did not
  /// complete.
  Duration elapsed{};
  Figures totals;
  std::vector<Figures> flows;
  std::vector<QpResult> qps;
  /// The sampling interval of QpResult::rates.
  Duration step{};
  std::vector<EventResult> events;
  std::vector<AssertionResult> assertions;
  /// Counters summed over the simulated switches, and the tester if it plays the switch. The
  /// tester's own pauses and queue depth are not known.
  std::optional<FabricCounts> fabric;
  /// The engine's counters for the tester's first port, over the whole run.
  Counters counters;
  /// The times from a request's first bit to its ACK's last, at the tester's first port.
  Histogram round_trips;
  /// The longest time that the tester's host took to react to a frame.
  Duration host_round_trip{};
};

}  // namespace rocelab
