#pragma once

#include "workflows/analysis/latency_monitor.hpp"
#include "workflows/analysis/message_tracker.hpp"
#include "workflows/analysis/packet_history.hpp"
#include "workflows/analysis/trait_evidence.hpp"

namespace rocelab::analysis {

/// Follows one flow's requests, ACKs and responses, to work out what was lost and how it was
/// recovered. It also works, with less detail, if only one direction was captured.
///
/// A "round" is one pass of the requester through its PSNs. Each step back starts a new round, and
/// recovery.cpp classifies its cause.
class Transfer {
 public:
  /// Both arguments must outlive the transfer.
  Transfer(TraitEvidence& requester, TraitEvidence& responder)
      : requester_(&requester), responder_(&responder) {}

  PacketHistory& requests() { return requests_; }

  /// Both return true if the packet is new, and false for a retransmission. `responses` is the
  /// history of the flow's responses, which must already include the response being taken.
  bool take_request(const Packet& packet, const Transmission& tx, const PacketHistory& responses);
  bool take_response(const Packet& packet, const FrameTime& now, const PacketHistory& responses);
  void take_ack(const Packet& packet, const FrameTime& now);
  /// Normally latency is sampled only from messages that are alone in flight, to exclude the flow's
  /// own queueing. After congestion, every message is sampled.
  void note_congestion() { congested_ = true; }

  /// The distance of `psn` from the range of PSNs requested so far. Zero if it is inside.
  Position distance_to(Psn psn) const;
  /// Whether a request's PSN is so far off, with nothing outstanding, that the QP must have been
  /// reset.
  bool implies_qp_reset(const Packet& request) const;
  /// Whether the packet is the normal continuation of a transfer in progress.
  bool continues(const Packet& packet) const;
  /// Whether anything seen since `earlier` could have caused its retransmission.
  bool may_retransmit(const Transmission& earlier, bool is_request) const;

  /// Whether the capture has any ACK, NAK or response of this flow.
  bool has_answers() const { return answers_seen_; }
  bool is_idle() const {
    return !messages_.in_mid_message() && (!answers_seen_ || acked_end_ >= sent_end_);
  }
  bool is_recovering() const { return nak_ || cursor_ < sent_end_ || awaited_response_; }
  const FrameTime& last_nak() const { return last_nak_; }
  Findings& findings() { return findings_; }

  /// Counts of the packets that were missing or out of order without being a known loss.
  struct Anomalies {
    /// The responder received these packets, but the capture lacks them.
    std::uint64_t missed = 0;
    /// Either the network or the capture lost these packets.
    std::uint64_t unexplained = 0;
    std::uint64_t reordered = 0;
  };
  /// Fills in `flow` at the end of the capture. If `pairing_is_certain`, an ACK beyond the last
  /// captured request shows that the capture missed packets.
  Anomalies finish(Flow& flow, bool pairing_is_certain);

 private:
  struct Nak {
    Position position = 0;
    /// The finding of an RNR NAK or a fatal NAK. It is empty for a NAK that reports a loss.
    std::optional<FindingKind> refusal;
    FrameTime when;
    /// The first request that followed the missing PSN, and so caused the NAK.
    FrameTime gap;
  };
  /// A retransmission without a NAK. It stays pending until the ACKs show what was missing.
  struct Timeout {
    /// The range [from, end) that was outstanding.
    Position from = 0;
    Position end = 0;
    /// Whether that range ends at a message's boundary.
    bool ends_message = false;
    /// The frame at which the retransmission timer presumably started.
    FrameTime silent_since;
    /// The first retransmission, and the latest.
    FrameTime first_resent;
    FrameTime last_resent;
    /// How many times the requester has timed out and gone back to `from`.
    unsigned rounds = 1;
    /// The position of the latest ACK since the timeout.
    std::optional<Position> last_ack;
    /// The frame of the first ACK since the timeout.
    FrameTime first_ack;

    /// Whether the first ACK came so long after the retransmission that the ACKs themselves must
    /// have been delayed.
    bool is_answered_late() const {
      return first_ack && first_ack.time - last_resent.time >
                              std::max<Duration>((first_resent.time - silent_since.time) / 4, 2ms);
    }
  };

  Position position_of(Psn psn) const { return sent_end_ + psn.distance_from(psn_at(sent_end_)); }
  Psn psn_at(Position position) const { return first_psn_ + static_cast<std::uint64_t>(position); }
  /// Makes `psn` position 0 if this is the flow's first packet, and otherwise does nothing.
  void begin(Psn psn, const FrameTime& now);
  void note_activity(const FrameTime& now);
  /// The response that was expected next, given that the new response at `position` arrived.
  Position expected_response(Position position) const;
  void take_old_response(Position position, const FrameTime& now, const PacketHistory& responses);
  /// Marks every position below `limit` as acknowledged.
  void acknowledge(Position limit, const FrameTime& now);

  // The remaining functions are defined in recovery.cpp.
  void take_nak(const Packet& packet, const FrameTime& now);
  void classify_retransmission(const Packet& packet, Position position, const FrameTime& now,
                               const PacketHistory& responses);
  void note_nak_recovery(const Packet& packet, Position position, const FrameTime& now);
  void classify_read_retry(Position position, const FrameTime& now, const PacketHistory& responses);
  void note_timeout(Position position, const FrameTime& timer_start, const FrameTime& now);
  void take_ack_in_timeout(Position acknowledged, const FrameTime& now);
  /// `first_missing` is the first packet that the responder did not have, if that is known.
  void end_timeout(std::optional<Position> first_missing, const FrameTime& now);
  LossSide side_of(Position position) const;
  void note_loss(Position position, LossSide side, const FrameTime& revealed_by,
                 const PacketHistory& history, bool by_timeout);
  void add_impairment(const Impairment& impairment);

  TraitEvidence* requester_;
  TraitEvidence* responder_;
  PacketHistory requests_;
  MessageTracker messages_;
  PsnGaps request_gaps_;
  PsnGaps response_gaps_;
  LatencyMonitor latency_;
  Findings findings_;
  std::vector<Impairment> impairments_;
  std::uint64_t impairment_count_ = 0;

  Psn first_psn_;
  FrameTime first_frame_;
  FrameTime last_frame_;
  Duration longest_wait_{};
  bool answers_seen_ = false;
  bool congested_ = false;
  /// The lowest position seen. It is negative if a packet from before the capture is retransmitted.
  Position lowest_ = 0;
  /// One past the highest request so far.
  Position sent_end_ = 0;
  /// One past the most recent request. It is below `sent_end_` during a retransmission.
  Position cursor_ = 0;
  /// One past the highest acknowledged request.
  Position acked_end_ = 0;
  /// One past the highest response.
  std::optional<Position> next_response_;
  /// Whether the highest response is not the last packet of its message.
  bool mid_response_ = false;

  /// The PSN range of the latest round of retransmissions.
  Position round_from_ = 0;
  Position round_end_ = 0;
  /// That round's first frame.
  FrameTime round_start_;
  /// When the retransmission timer presumably last restarted: at the last new acknowledgement, or
  /// at the first request after an idle period.
  FrameTime last_progress_;
  FrameTime last_nak_;
  /// A NAK that has not been followed by a retransmission yet.
  std::optional<Nak> nak_;
  /// The request that the latest RNR NAK refused, until the requester retransmits.
  std::optional<Position> rnr_position_;
  std::optional<Timeout> timeout_;
  /// A response that has been requested again, and has not arrived yet.
  std::optional<Position> awaited_response_;
  /// A packet that filled a gap soon after it opened. It counts as reordered, unless the next
  /// packet shows that it began a retransmission.
  std::optional<Position> late_packet_;
  Duration min_ack_delay_ = Duration::max();
  Anomalies anomalies_;
};

}  // namespace rocelab::analysis
