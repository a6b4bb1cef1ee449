#pragma once

#include <cstdint>

#include "wire/packet.hpp"
#include "wire/pause.hpp"

namespace rocelab {

/// The settings of one QP of a Port, including which reflexes (automatic responses) it uses.
struct Connection {
  /// The route to the peer. Its source MAC is the Port's own.
  Route route;
  Qpn peer_qp{};
  /// The transport service of the trains that this QP sends.
  Service service = Service::rc;
  std::uint8_t traffic_class = default_traffic_class;
  std::uint32_t mtu = 1024;
  /// The PSN of the peer's first request.
  Psn expected_psn;

  /// ACK each in-order request that has AckReq set, and each duplicate.
  bool acknowledge = false;
  /// Send one sequence NAK for each gap in the PSNs.
  bool nak_gaps = false;
  /// Send a CNP for an ECN-marked request or response, at most once in each `cnp_interval`.
  bool notify_marks = false;
  /// Answer each READ, including duplicates, with the test pattern. The connection's ACKs and NAKs
  /// then queue behind the READ responses.
  bool serve_reads = false;

  /// The PFC priority that pauses this QP. By default it follows from the traffic class.
  std::optional<Priority> pause_priority;

  Priority priority() const { return pause_priority.value_or(priority_of(traffic_class)); }
};

/// Where a requester resumes after a loss: at the lost packet, or at the start of its message.
enum class Recovery : std::uint8_t { go_back_n, go_back_0 };

/// The timing of a Port's reflexes: the responses that the engine sends without asking the host.
/// Each delay runs from the last bit of the triggering frame to the first bit of the response.
struct Reflexes {
  /// The minimum ACK, NAK or CNP delay. Every engine supports delays from this up to `max_delay`. A
  /// real MAC's latency raises the minimum.
  static constexpr Duration min_answer_delay = 150ns;
  /// The minimum of `rewind_delay`, `pause_delay` and `read_delay`.
  static constexpr Duration min_reaction_delay = 200ns;
  static constexpr Duration max_delay = 10s;
  /// The delay from the ACK that opens a stalled train's window to its next frame.
  static constexpr Duration window_delay = 250ns;

  Duration ack_delay = min_answer_delay;
  Duration nak_delay = min_answer_delay;
  Duration cnp_delay = min_answer_delay;
  /// The minimum time between two CNPs of one QP.
  Duration cnp_interval{};
  /// NICs usually send CNPs with DSCP 48.
  std::uint8_t cnp_traffic_class = ecn_capable_class(/*dscp=*/48);
  /// The delay from a sequence NAK to the first retransmission, for trains with `rewind_on_nak`.
  Duration rewind_delay = min_reaction_delay;
  Recovery recovery = Recovery::go_back_n;
  /// The delay from a READ request to its first response. The rest follow at line rate.
  Duration read_delay = min_reaction_delay;
  /// The delay from a pause frame to the start of the pause, for the priorities in `pausable`. Raw
  /// frames, and frames that a rule has delayed, are never paused.
  Duration pause_delay = min_reaction_delay;
  Priorities pausable = 0;
};

}  // namespace rocelab
