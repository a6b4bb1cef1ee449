#pragma once

#include <memory>

#include "workflows/analysis/latency_monitor.hpp"
#include "workflows/analysis/message_tracker.hpp"
#include "workflows/analysis/packet_history.hpp"
#include "workflows/analysis/suspected_losses.hpp"
#include "workflows/analysis/trait_evidence.hpp"

namespace rocelab::analysis {

/// How a request or a response relates to those before it.
struct Novelty {
  enum class Kind : std::uint8_t { highest_psn, fills_gap, repeat };

  Kind kind = Kind::repeat;
  /// How many payload packets lie between the previous highest PSN and this one.
  std::uint64_t skipped = 0;
};

/// Follows one flow's requests, ACKs and responses, to work out what was lost and how it was
/// recovered. It also works, with less detail, if only one direction was captured.
///
/// A "round" is one pass of the requester through its PSNs. Each step back starts a new round, and
/// recovery.cpp classifies its cause. A packet that fills a gap is not a step back in itself, since
/// it may only have been overtaken.
class Transfer {
 public:
  /// Both arguments must outlive the transfer.
  Transfer(TraitEvidence& requester, TraitEvidence& responder)
      : requester_(&requester), responder_(&responder) {}

  PacketHistory& requests() { return requests_; }

  /// `responses` is the history of the flow's responses, to which `take_response` adds.
  Novelty take_request(const Packet& packet, Transmission tx, const PacketHistory& responses);
  Novelty take_response(const Packet& packet, Transmission tx, PacketHistory& responses);
  void take_ack(const Packet& packet, const Transmission& tx);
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
  /// The shortest time after `earlier` in which the packet could have been retransmitted, given
  /// what has been seen since.
  Duration min_time_to_resend(const Transmission& earlier, bool is_request) const;

  /// Whether the capture has any ACK, NAK or response of this flow.
  bool has_answers() const { return answers_seen_; }
  bool is_idle() const {
    return !messages_.in_mid_message() && (!answers_seen_ || acked_end_ >= sent_end_);
  }
  bool is_recovering() const {
    return refusal_ || std::max(cursor_, acked_end_) < sent_end_ || awaited_response_ ||
           (!suspects_.empty() && suspects_.has_open_nak());
  }
  const FrameTime& last_nak() const { return last_nak_; }
  Findings& findings() { return findings_; }

  struct Totals {
    std::uint64_t retransmitted = 0;
    /// Packets that were delivered, but that the capture lacks.
    std::uint64_t missed = 0;
    /// Either the network or the capture lost these packets.
    std::uint64_t unexplained = 0;
    /// The requests and the responses among those two kinds that count towards the goodput.
    std::uint64_t absent_data = 0;
    std::uint64_t absent_responses = 0;
    /// NAKs and repeated READ requests that either a loss or reordering may have caused.
    std::uint64_t ambiguous_naks = 0;
    /// Signs that the two directions have different clocks: requests that came after their ACKs,
    /// and retransmissions that came without a NAK or a timeout.
    std::uint64_t out_of_sequence = 0;
  };
  /// Fills in `flow` at the end of the capture. If `pairing_is_certain`, an ACK beyond the last
  /// captured request shows that the capture missed packets.
  Totals finish(Flow& flow, bool pairing_is_certain);

 private:
  /// An RNR NAK or a fatal NAK.
  struct Refusal {
    Position position = 0;
    FindingKind kind = FindingKind::rnr;
    FrameTime when;
  };
  /// Consecutive packets that filled a gap. They count as reordered, unless the next packet shows
  /// that they began a retransmission.
  struct LateRun {
    ResendStart start;
    Position end = 0;
    Time last_time;
    Reordering packets;
    /// Whether the first packet had been asked for again. Its SuspectedLoss then decides.
    bool was_asked_for = false;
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
    /// One past the highest request at the latest retransmission.
    Position last_end = 0;
    /// How many times the requester has timed out and gone back to `from`.
    unsigned rounds = 1;
    /// The position of the latest ACK since the timeout.
    std::optional<Position> last_ack;
    /// The frame of the first ACK since the timeout.
    FrameTime first_ack;
    /// After a short wait, the cause may instead be a NAK that is not in the capture. This is the
    /// loss to report in that case, until a timeout is certain.
    std::optional<LossReport> unconfirmed;
    /// For how long the flow was silent before it went back to its oldest unacknowledged request.
    Duration silence{};
    /// The first retransmitted request that the capture had lacked.
    std::optional<Position> first_filled;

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
  Novelty take_new_request(const Packet& packet, Position position, const FrameTime& now);
  /// Takes a request below the highest one, and sets `tx.late` if it was overtaken.
  Novelty take_old_request(const Packet& packet, Position position, Transmission& tx,
                           const PacketHistory& responses);
  /// Takes a retransmitted request that occupies the PSNs up to `end`. Returns false if later ones
  /// of its round have overtaken it.
  bool take_retransmission(const ResendStart& self, Position end, const FrameTime& revealed_by,
                           const PacketHistory& responses);
  /// Notes any responses that are missing before the new one at `position`, and returns their
  /// number.
  std::uint64_t note_response_gap(Position position, const FrameTime& now);
  /// The frame which showed that the request at `position` is missing. Empty if it is not missing.
  FrameTime gap_at(Position position, const Packet& request) const;
  /// The response that was expected next, given that the new response at `position` arrived.
  Position expected_response(Position position) const;
  Novelty take_old_response(Position position, Transmission& tx, const PacketHistory& responses);
  /// Marks every position below `limit` as acknowledged.
  void acknowledge(Position limit, const FrameTime& now, bool by_nak = false);
  void count_absent_packets(bool pairing_is_certain, Service service);

  // These functions are defined in reordering.cpp.
  /// Takes a packet that fills the gap which `revealed_by` showed, and occupies the PSNs up to
  /// `end`.
  void note_late_packet(const ResendStart& packet, Position end, const Transmission& tx,
                        const FrameTime& revealed_by);
  void end_late_run();
  /// If the repeated packet at `position` directly follows a late run, then that run was the start
  /// of the same retransmission, and is returned.
  std::optional<ResendStart> resend_start_before(Position position, const FrameTime& now);
  /// Notes that the response which filled the suspect's gap was the original, and no
  /// retransmission.
  void note_late_response(SuspectedLoss& suspect);
  /// Gives the verdict on each suspected loss that is ready for it.
  void decide_suspects(const FrameTime& now);
  void decide(const SuspectedLoss& suspect);
  void finish_reordering(Flow& flow);

  // These functions are defined in recovery.cpp.
  void take_nak(const Packet& packet, const FrameTime& now);
  /// Returns false if the packet only came late within the current round.
  bool classify_retransmission(const ResendStart& start, const FrameTime& revealed_by,
                               const PacketHistory& responses);
  bool is_overtaken_resend(Position position, const FrameTime& now) const;
  void note_refusal_recovery(const FrameTime& now);
  void note_nak_recovery(const SuspectedLoss& suspect, const ResendStart& start);
  void note_spurious_resend(Position position, const FrameTime& sent, bool timed_out,
                            const FrameTime& now);
  void classify_read_retry(Position position, const FrameTime& now, const PacketHistory& responses);
  LossSide side_of(Position position) const;
  LossReport describe_loss(Position position, LossSide side, const FrameTime& revealed_by,
                           const PacketHistory& history) const;
  void note_loss(const LossReport& loss);
  void add_impairment(const Impairment& impairment);

  // These functions are defined in timeouts.cpp.
  /// `other_cause` is the loss to report if the retransmission was not due to a timeout after all.
  void note_timeout(Position position, const FrameTime& timer_start, const FrameTime& now,
                    const std::optional<LossReport>& other_cause);
  void confirm_timeout(Timeout& timeout);
  /// Takes a timeout of a request whose answer was captured, and so was lost after the capture
  /// point.
  void note_timeout_after_answer(Position position, const FrameTime& timer_start,
                                 const FrameTime& now);
  void finish_timeouts();
  /// Whether a jump of the ACK after a timeout may mean that a gap was filled, at a responder that
  /// silently keeps the packets after it.
  bool may_have_filled_gap(const Timeout& timeout, Position acknowledged) const;
  void take_ack_in_timeout(Position acknowledged, const FrameTime& now);
  /// `first_missing` is the first packet that the responder did not have, if that is known.
  void end_timeout(std::optional<Position> first_missing, const FrameTime& now);
  void note_lost_request(const Timeout& timeout, std::optional<Position> first_missing,
                         const FrameTime& now);
  /// The hop in which the request at `position` vanished, in any of its transmissions.
  std::optional<HopIndex> hop_that_lost(Position position) const;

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
  Time last_request_time_;
  Duration longest_wait_{};
  bool answers_seen_ = false;
  bool congested_ = false;
  /// Whether the flow had nothing outstanding after `last_frame_`.
  bool was_idle_ = false;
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
  /// The hop in which the newest ACK or response vanished, if it did.
  std::optional<HopIndex> last_answer_hop_;

  /// The PSN range of the latest round of retransmissions.
  Position round_from_ = 0;
  Position round_end_ = 0;
  /// That round's first frame.
  FrameTime round_start_;
  /// When the retransmission timer presumably last restarted: at the last new acknowledgement, or
  /// at the first request after an idle period.
  FrameTime last_progress_;
  FrameTime last_nak_;
  /// A refusal that has not been followed by a retransmission yet.
  std::optional<Refusal> refusal_;
  SuspectedLosses suspects_;
  /// These three are rare, so a capture of many QPs does not pay for their size.
  std::unique_ptr<Timeout> timeout_;
  std::unique_ptr<LateRun> late_run_;
  /// The latest suspect that turned out to be reordering.
  std::unique_ptr<SuspectedLoss> last_reordered_;
  /// The latest request that an ACK showed to be lost after a timeout, and which transmission that
  /// was.
  std::optional<std::pair<Position, unsigned>> last_lost_;
  /// The retransmissions since the last answer, of packets that had been answered once.
  std::unique_ptr<Finding> unanswered_repeats_;
  /// A response that has been requested again, and has not arrived yet.
  std::optional<Position> awaited_response_;
  Reordering reordering_;
  /// The NAK and the retransmission of the first recovery that resent a single packet.
  std::optional<std::array<FrameTime, 2>> selective_recovery_;
  /// The first late packet whose order is certain.
  FrameTime first_late_packet_;
  /// Losses that only a NAK or a repeated READ request shows.
  std::uint64_t asked_for_losses_ = 0;
  Duration min_ack_delay_ = Duration::max();
  Totals totals_;
};

/// The shortest timeout of code 1, 8.192 us, less what microsecond timestamps may take off it.
inline constexpr Duration min_ack_timeout = 7us;
/// A retransmission after this long a wait is due to a timeout. After a shorter wait it needs more
/// evidence, since a NAK that the capture missed could have caused it too.
inline constexpr Duration certain_ack_timeout = 500us;

}  // namespace rocelab::analysis
