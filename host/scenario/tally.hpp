#pragma once

#include <deque>

#include "roles/acknowledged.hpp"
#include "scenario/series.hpp"
#include "scenario/wiring.hpp"

namespace rocelab {

/// Counts a run's traffic from records as they come, keeping none of them.
class Tally {
 public:
  /// Frames later than the scenario's duration after the first do not count. `at_sender` says
  /// whether answers are seen just as the sender sees them.
  Tally(const Scenario& scenario, const std::vector<Circuit>& circuits, bool at_sender);

  void take(const Sighting& sighting);

  std::optional<Time> first_frame() const { return first_frame_; }
  std::uint64_t sightings() const { return sightings_; }
  /// Whether there are flows that end, and all of them have.
  bool complete() const { return finite_ > 0 && completed_ == finite_; }

  /// A QP with no ACKs is complete once its sender is, whatever was lost.
  void complete_unreliable(std::size_t qp);
  /// Counts what no record shows.
  void add(std::size_t qp, const Traffic& traffic);

  /// Fills in the figures, for a run that was stopped `end` after its first frame.
  void report(RunResult& result, Duration end) const;

 private:
  struct Qp {
    const Stream* stream;
    Psn first_psn;
    std::uint32_t packets_per_message;
    std::uint64_t packets;
    Acknowledged acknowledged;

    /// The newest packet of payload that has left, and that has come.
    std::int64_t newest_sent = -1;
    std::int64_t newest_come = -1;
    std::uint64_t in_order = 0;
    /// The newest packet that has left asking for an ACK.
    std::int64_t newest_asking = -1;
    /// Of its sender's first request.
    std::optional<std::uint8_t> traffic_class;
    /// Without ACKs: the message that is coming has lost nothing yet.
    bool whole = false;
    /// When each message that is not yet complete began.
    std::deque<Time> begun;

    Traffic traffic;
    Bytes steady;
    Duration last_seen{};
    std::optional<Duration> completion;
    Timeline timeline;

    std::optional<Time> first_request;
    bool sent_migreq0 = false;
    std::optional<Shortage> shortage;

    bool reliable() const { return stream->workload.service == Service::rc; }
    std::int64_t index_of(Psn psn, std::int64_t near) const {
      return near + psn.distance_from(first_psn + static_cast<std::uint64_t>(near));
    }
  };

  static void count_departure(Qp& qp, const Record& record, const Packet& packet, Duration time);
  void count_arrival(Qp& qp, const Sighting& sighting, const Packet& packet, Duration time);
  static void note_request(Qp& qp, const Record& record, const Packet& request);
  static void note_shortage(Qp& qp, const Record& record, const Packet& rnr_nak);
  void count_answer(Qp& qp, const Record& record, const Packet& answer, Duration time);
  void finish(Qp& qp, Duration time);
  Bytes delivered_bytes(const Qp& qp) const;
  Figures figures_of(std::span<const Qp> qps, Duration end) const;

  Duration duration_;
  bool at_sender_;
  bool tester_sends_;
  /// The steady time. It ends when the first QP does.
  Duration steady_from_;
  std::optional<Duration> steady_until_;
  std::optional<Time> first_frame_;
  Duration first_start_ = Duration::max();
  std::vector<Qp> qps_;
  std::vector<LatencySummary> latencies_;
  std::size_t finite_ = 0;
  std::size_t completed_ = 0;
  std::uint64_t sightings_ = 0;
};

}  // namespace rocelab
