#pragma once

#include <deque>

#include "transport/ack_tracker.hpp"
#include "workflows/scenario/series.hpp"
#include "workflows/scenario/wiring.hpp"

namespace rocelab {

/// Computes a run's metrics from its packet records as they arrive, without storing the records.
class TrafficCounter {
 public:
  /// Frames that arrive after the scenario's duration are ignored. `at_sender` says whether ACKs
  /// and responses are observed at the sender's own port, so that none can be lost further on.
  TrafficCounter(const Scenario& scenario, const std::vector<QpPair>& qp_pairs, bool at_sender);

  void take(const Observation& observed);

  std::optional<Time> first_frame() const { return first_frame_; }
  std::uint64_t packets_seen() const { return packets_seen_; }
  /// Whether the run has finite flows, and all of them have completed.
  bool complete() const { return finite_qps_ > 0 && completed_qps_ == finite_qps_; }

  /// Marks a UC or UD QP as complete because its sender has finished, even if packets were lost.
  void complete_unreliable(std::size_t qp);
  /// Adds counts that the records do not show, such as timeouts.
  void add(std::size_t qp, const Traffic& traffic);

  /// Fills in the metrics of a run that stopped at `end`, measured from its first frame.
  void report(RunResult& result, Duration end) const;

 private:
  struct Qp {
    const Stream* stream;
    Psn first_psn;
    std::uint32_t packets_per_message;
    /// The payload packets of all the QP's messages, without retransmissions.
    std::uint64_t total_packets;
    AckTracker acknowledged;

    /// The highest payload packet that the source has sent, indexed from 0 at the QP's first PSN.
    std::int64_t newest_sent = -1;
    /// The highest payload packet that the sink has seen, indexed likewise.
    std::int64_t newest_arrived = -1;
    /// The packet that was sent last, and whether the source went back to send it.
    std::int64_t last_sent = -1;
    bool went_back = false;
    /// How often the source went back for one packet alone, and how many packets were lost before
    /// the sink.
    std::int64_t lone_retransmissions = 0;
    std::int64_t never_arrived = 0;
    /// The index of the packet that the sink expects next.
    std::uint64_t next_expected = 0;
    /// The highest packet that was sent with AckReq set.
    std::int64_t newest_ack_request = -1;
    /// The traffic class of the QP's first request.
    std::optional<std::uint8_t> traffic_class;
    /// For UC and UD: whether the message now arriving has lost no packet so far.
    bool message_intact = false;
    /// The start times of the outstanding messages, oldest first.
    std::deque<Time> message_starts;

    Traffic traffic;
    /// The payload that arrived in order during the steady state.
    Bytes steady_bytes;
    /// When a payload packet was last seen, measured from the run's first frame.
    Duration last_seen{};
    std::optional<Duration> completion;
    Timeline timeline;

    std::optional<Time> first_request;
    bool sent_migreq0 = false;
    std::optional<BufferShortage> shortage;

    bool reliable() const { return stream->workload.service == Service::rc; }
    /// Unwraps a PSN into the packet index that is closest to `near`.
    std::int64_t index_of(Psn psn, std::int64_t near) const {
      return near + psn.distance_from(first_psn + static_cast<std::uint64_t>(near));
    }
  };

  // A payload packet departs at its source and arrives at its sink. For a READ, the source is the
  // receiver. Each `time` is that of the frame's last bit, from the run's first frame.
  static void count_departure(Qp& qp, const Record& record, const Packet& packet, Duration time);
  void count_arrival(Qp& qp, const Observation& observed, const Packet& packet, Duration time);
  static void note_request(Qp& qp, const Record& record, const Packet& request);
  static void note_shortage(Qp& qp, const Record& record, const Packet& rnr_nak);
  void count_answer(Qp& qp, const Record& record, const Packet& answer, Duration time);
  void finish(Qp& qp, Duration time);
  Bytes delivered_bytes(const Qp& qp) const;
  Figures figures_of(std::span<const Qp> qps, Duration end) const;

  Duration duration_;
  /// Whether ACKs and responses are observed at the sender's own port.
  bool at_sender_;
  /// Whether the tester plays the sender.
  bool tester_sends_;
  /// The steady state runs from the end of the warm-up until the first QP completes.
  Duration steady_from_;
  std::optional<Duration> steady_until_;
  std::optional<Time> first_frame_;
  /// The earliest `start` of any flow.
  Duration first_start_ = Duration::max();
  std::vector<Qp> qps_;
  /// One for each flow.
  std::vector<LatencySummary> latencies_;
  std::size_t finite_qps_ = 0;
  std::size_t completed_qps_ = 0;
  std::uint64_t packets_seen_ = 0;
};

}  // namespace rocelab
