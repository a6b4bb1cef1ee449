#pragma once

#include "workflows/analysis/analysis.hpp"
#include "workflows/analysis/psn_gaps.hpp"

namespace rocelab::analysis {

/// What is reported about a lost packet.
struct LossReport {
  Psn psn;
  bool is_response = false;
  LossSide side = LossSide::unknown;
  std::optional<HopIndex> hop;
  /// The lost packet or the one after it, and the frame that showed the loss.
  FrameTime evidence;
  FrameTime revealed_by;
  Impairment impairment;
};

/// The first packet of a retransmission.
struct ResendStart {
  Position position = 0;
  FrameTime when;
  bool starts_message = false;
  bool is_read_or_atomic = false;
};

/// A packet that was asked for again, by a sequence NAK or a repeated READ request. That does not
/// prove a loss, since a packet that is merely overtaken draws the same request. So the verdict
/// waits for the frames that follow.
struct SuspectedLoss {
  Position position = 0;
  bool is_response = false;
  /// What to report if the packet was lost.
  LossReport loss;
  /// The packet that followed the missing one, and the NAK or READ request that it drew.
  FrameTime gap;
  FrameTime asked;
  /// One past the highest request at that time.
  Position sent_end = 0;
  /// Whether an earlier NAK named the same PSN. Some responders repeat it for every later packet.
  bool repeats_nak = false;
  /// Whether the capture lacked the packet when it was asked for.
  bool was_missing = false;
  /// Whether the packet itself was seen to come late.
  bool came_late = false;

  /// The first copy of a missing packet. It is the late original if a second copy follows, and
  /// otherwise the retransmission. `filled_packets` counts it and the missing ones right after it.
  std::optional<ResendStart> filled;
  Reordering filled_packets;
  /// The retransmission that the request started.
  std::optional<ResendStart> resent;
  /// When a retransmission that was already under way repeated the packet.
  FrameTime resent_in_passing;
  /// The first answer which shows that the responder has the packet, and whether it is a NAK.
  FrameTime delivered;
  bool delivered_by_nak = false;
  /// Whether the packet after this one was retransmitted unasked, and whether it was acknowledged.
  bool next_was_resent = false;
  bool next_was_delivered = false;

  /// The first frame that is certainly a retransmission for this request.
  FrameTime first_resend() const;
  /// Whether the responder had the packet before any retransmission could have reached it.
  /// `ack_delay` is the shortest time from a request to its ACK, at the capture point.
  bool was_delivered_before_resend(Duration ack_delay) const;
  /// Whether the responder discarded this packet because it had overtaken the `late` one.
  bool overtook(const SuspectedLoss& late) const;
};

/// The suspected losses of one flow that await their verdict, oldest first.
class SuspectedLosses {
 public:
  bool empty() const { return pending_.empty(); }
  void add(const SuspectedLoss& suspect) { pending_.push_back(suspect); }
  /// The latest suspect at this position, or null.
  SuspectedLoss* find(Position position, bool is_response);
  /// The NAK that a retransmission from `position` would be the reaction to, or null.
  SuspectedLoss* nak_awaiting(Position position, const FrameTime& now);
  /// Whether a NAK has drawn no reaction yet.
  bool has_open_nak() const;
  bool has_late_packet() const;
  /// Whether a NAK for this position has started no retransmission of its own yet.
  bool is_unanswered(Position position) const;

  /// Takes each retransmitted request.
  void note_resend(Position position, const FrameTime& now);
  /// Takes an answer which shows that the responder has every request below `limit`.
  void note_delivery(Position limit, const FrameTime& now, bool is_nak);
  /// Removes the oldest suspect, if no later frame can change its verdict. `now` is empty at the
  /// end of the capture.
  std::optional<SuspectedLoss> take_decided(const FrameTime& now);

 private:
  std::vector<SuspectedLoss> pending_;
};

/// No requester takes longer than this to react to a NAK.
inline constexpr Duration max_nak_reaction = 2ms;
/// A packet is never taken to have been overtaken by more than this time.
inline constexpr Duration max_reordering_delay = 500us;

}  // namespace rocelab::analysis
