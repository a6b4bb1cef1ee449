#pragma once

#include <functional>

#include "workflows/analysis/connection_attempts.hpp"
#include "workflows/analysis/handshake_tracker.hpp"
#include "workflows/analysis/misdirected_answers.hpp"
#include "workflows/analysis/pause_monitor.hpp"
#include "workflows/analysis/summary.hpp"

namespace rocelab::analysis {

/// Is shown each RoCEv2 packet and pause frame once, in the order of analysis.
using PacketObserver = std::function<void(const FrameTime&, const Dissection&)>;

/// Follows a stream of packets. Each is assigned to its FlowDirection, discarded if it is a
/// mirror's duplicate, and then fed to the trackers of loss recovery, congestion and goodput.
class PacketAnalyzer {
 public:
  /// `result` and `resolution`, that of the timestamps so far, must outlive the analyzer.
  PacketAnalyzer(Analysis& result, const Duration& resolution, std::optional<Rate> link_rate,
                 PacketObserver observer)
      : result_(result),
        resolution_(resolution),
        pauses_(link_rate),
        observer_(std::move(observer)) {}

  void add(std::uint64_t number, std::chrono::nanoseconds stamp, const Dissection& frame,
           const Hindsight& hindsight);
  /// Adds the connections, the findings and the traits to the result, which must have its hops.
  Doubts finish();

 private:
  void take_roce(const Dissection& frame, const Hindsight& hindsight);
  void note_request(FlowDirection& dir, const Dissection& frame);
  Transmission transmission_of(const FlowDirection& dir, const Dissection& frame,
                               const Hindsight& hindsight, bool is_request);
  static void note_headers(FlowDirection& dir, const Dissection& frame);
  bool take_packet(FlowDirection& dir, const Dissection& frame, const Hindsight& hindsight,
                   PacketKind kind, bool is_request);
  bool is_throttled(const FlowDirection& dir) const;
  bool take_request_or_response(FlowDirection& dir, Transfer& transfer, const Dissection& frame,
                                const Transmission& tx, bool is_request, Time last_payload_time);
  static void take_cnp(FlowDirection& dir, const Packet& packet, const FrameTime& now);

  Analysis& result_;
  const Duration& resolution_;
  CaptureClock clock_;
  DirectionTable directions_;
  HandshakeTracker handshakes_{directions_};
  ConnectionAttempts connection_attempts_;
  MisdirectedAnswers misdirected_;
  PauseMonitor pauses_;
  PacketObserver observer_;
  /// An empty history, for a direction whose opposite is unknown.
  PacketHistory empty_history_;
  /// The longest delay seen between a packet and its mirrored duplicate.
  std::optional<Duration> max_duplicate_delay_;
  Time last_roce_time_;
  std::uint64_t payload_packets_ = 0;
  bool has_good_icrc_ = false;
  bool has_several_taps_ = false;
};

}  // namespace rocelab::analysis
