#pragma once

#include <cstdint>

#include "wire/packet.hpp"
#include "wire/pause.hpp"

namespace rocelab {

/// One QP of a Port, and which of the Port's reflexes answer for it.
struct Connection {
  /// Towards the peer. Its source MAC is the Port's own.
  Route route;
  Qpn peer_qp{};
  /// Of its trains.
  Service service = Service::rc;
  std::uint8_t traffic_class = default_traffic_class;
  std::uint32_t mtu = 1024;
  /// Of the peer's first request.
  Psn expected_psn;

  /// ACK each request in order that asks for it, and each duplicate.
  bool acknowledge = false;
  /// Send one NAK for each gap.
  bool nak_gaps = false;
  /// Send a CNP for a marked request or response, at most one in each `cnp_interval`.
  bool notify_marks = false;
  /// Answer each READ with the pattern, duplicates too. Its ACKs and NAKs then wait their turn
  /// behind the responses.
  bool serve_reads = false;

  /// The priority whose pause stops it, if not that of its traffic class.
  std::optional<Priority> pause_priority;

  Priority priority() const { return pause_priority.value_or(priority_of(traffic_class)); }
};

/// Where a requester resumes after a loss.
enum class Recovery : std::uint8_t { go_back_n, go_back_0 };

/// The timing of a Port's reflexes. A delay runs from the trigger's last bit to the answer's first.
struct Reflexes {
  /// Every engine can keep these delays, and any longer one up to `longest`. A real MAC's own delay
  /// comes on top.
  static constexpr Duration quickest_answer = 150ns;
  /// Of a rewind, a pause and a READ's response.
  static constexpr Duration quickest_reaction = 200ns;
  static constexpr Duration longest = 10s;
  /// From the ACK that opens a stalled train's window to its next frame.
  static constexpr Duration window_delay = 250ns;

  Duration ack_delay = quickest_answer;
  Duration nak_delay = quickest_answer;
  Duration cnp_delay = quickest_answer;
  Duration cnp_interval{};
  std::uint8_t cnp_traffic_class = ecn_capable_class(48);
  /// From a sequence NAK to the resent frame, for trains that ask for it.
  Duration rewind_delay = quickest_reaction;
  Recovery recovery = Recovery::go_back_n;
  /// To a READ's first response. The rest follow at line rate.
  Duration read_delay = quickest_reaction;
  /// From a pause frame to the start of its pause, for the priorities that obey one. Raw frames,
  /// and those that a rule has put off, never do.
  Duration pause_delay = quickest_reaction;
  Priorities pausable = 0;
};

}  // namespace rocelab
