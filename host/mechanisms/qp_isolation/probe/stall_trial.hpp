#pragma once

#include "probing/experiment.hpp"
#include "probing/samples.hpp"
#include "testbed/session.hpp"

namespace rocelab {

/// One trial of whether READ losses on some QPs stall another QP, the bystander. Every QP is fresh,
/// because a sender may time out and give up on a READ whatever its timeout code is.
///
/// The bystander has one small READ outstanding, and sends the next when that is answered. Each
/// lossy QP is sent only the last packet of its newest READ, which shows it a gap.
class StallTrial {
 public:
  /// Thrown when the bystander's next request does not come.
  struct BystanderStopped : Unmeasurable {
    using Unmeasurable::Unmeasurable;
  };

  /// Starts the QPs, and measures how long the bystander usually takes to send its next request.
  StallTrial(Rig& sender, std::uint32_t lossy_qps);

  /// Shows every lossy QP its gap, and returns how long the bystander then stalls. The sample's
  /// `low` is zero if it was no slower than usual. Call this once.
  Sample run();

  /// Returns the time on the wire of one of the small frames of a trial.
  static Duration frame_time(Rig& sender);

 private:
  void measure_usual_delay();
  void start_lossy_qps();

  /// Answers the bystander's latest request.
  void answer_bystander(Time at);
  void show_gap(std::size_t qp, Time at);
  /// Waits for the tester's `index`th frame since the trace was cleared, and returns its
  /// timestamps.
  TracedPacket await_sent(std::size_t index);
  /// Waits for the bystander's first request after `response`.
  TracedPacket await_request(const TracedPacket& response);
  bool is_late(const TracedPacket& response, const TracedPacket& request) const;
  std::optional<Sample> find_later_stall(const TracedPacket& last_gap);
  /// Returns the length of the run of lossy QPs' requests that came directly before `request`.
  Duration time_queued(const TracedPacket& request) const;
  /// Returns the requests of the lossy QPs since the trace was cleared.
  std::vector<TracedPacket> lossy_requests() const;

  Rig& sender_;
  Port& port_;
  Trace trace_;
  Session lossy_;
  Session bystander_;
  /// The PSN of the bystander's latest request.
  Psn bystander_psn_;
  /// How many READs each lossy QP has outstanding: 1 or 2.
  std::uint32_t reads_in_flight_ = 1;
  /// The range of the bystander's times from a response to its next request, with no losses.
  Duration least_delay_ = Duration::max();
  Duration most_delay_{};
};

}  // namespace rocelab
