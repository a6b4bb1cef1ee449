#pragma once

#include "analysis/clues.hpp"
#include "analysis/latency_watch.hpp"
#include "analysis/messages.hpp"
#include "analysis/passings.hpp"

namespace rocelab::analysis {

/// Follows one flow's requests and answers, and tells what was lost and how it was recovered. It
/// works with either direction alone, and says less then.
class Transfer {
 public:
  /// Both must outlive it.
  Transfer(Clues& requester, Clues& responder) : requester_(&requester), responder_(&responder) {}

  Passings& requests() { return requests_; }
  const Passings& requests() const { return requests_; }

  /// Each returns whether the packet is new, and no resend. `responses` are those that come back,
  /// with this one among them.
  bool take_request(const Packet& packet, const Passing& passing, const Passings& responses);
  bool take_response(const Packet& packet, const Moment& now, const Passings& responses);
  void take_ack(const Packet& packet, const Moment& now);
  /// Its latency is watched from now on even where its own messages queue behind each other.
  void note_congestion() { congested_ = true; }

  /// How far a PSN lies from those that have been asked for.
  Position distance_to(Psn psn) const;
  /// Whether a request lies so far off, with nothing unanswered, that its QP must have been reset.
  bool starts_afresh(const Packet& request) const;
  /// Whether a packet merely goes on with what was under way.
  bool continues(const Packet& packet) const;
  /// Whether anything that has passed since `earlier` may have drawn a resend of it.
  bool may_resend(const Passing& earlier, bool request) const;

  bool has_answers() const { return answers_seen_; }
  bool is_idle() const {
    return !messages_.in_mid_message() && (!answers_seen_ || acked_ >= next_);
  }
  bool is_recovering() const { return nak_ || cursor_ < next_ || awaited_response_; }
  const Moment& last_nak() const { return last_nak_; }
  Findings& findings() { return findings_; }

  struct Absent {
    std::uint64_t missed = 0;
    std::uint64_t unexplained = 0;
    std::uint64_t reordered = 0;
  };
  /// At the capture's end. With a `sure` pairing, an ACK beyond the last request counts too.
  Absent finish(Flow& flow, bool sure);

 private:
  struct Nak {
    Position position = 0;
    bool rnr = false;
    Moment moment;
    /// The first packet past the gap.
    Moment gap;
  };
  /// A resend with no NAK, whose answers have yet to tell what was missing.
  struct Timeout {
    Position from = 0;
    Position end = 0;
    bool ends_message = false;
    Moment silent_since;
    Moment resent;
    Moment last_resent;
    unsigned rounds = 1;
    std::optional<Position> last_ack;
    Moment first_ack;

    /// The first ACK came so long after the resend that the answers themselves are held up.
    bool is_answered_late() const {
      return first_ack && first_ack.time - last_resent.time >
                              std::max<Duration>((resent.time - silent_since.time) / 4, 2ms);
    }
  };

  Position position_of(Psn psn) const { return next_ + psn.distance_from(psn_at(next_)); }
  Psn psn_at(Position position) const { return first_psn_ + static_cast<std::uint64_t>(position); }
  void begin(Psn psn, const Moment& now);
  void pass_time(const Moment& now);
  /// The response that should have come next, in place of this new one.
  Position response_due(Position position) const;
  void take_response_again(Position position, const Moment& now, const Passings& responses);
  void acknowledge(Position limit, const Moment& now);

  // The rest is in recovery.cpp.
  void take_nak(const Packet& packet, const Moment& now);
  void go_back(const Packet& packet, Position position, const Moment& now,
               const Passings& responses);
  void follow_nak(const Packet& packet, Position position, const Moment& now);
  void ask_again(Position position, const Moment& now, const Passings& responses);
  void time_out(Position position, const Moment& since, const Moment& now);
  void judge_timeout(Position acknowledged, const Moment& now);
  /// `lacked` is the first packet that the responder did not have, if that is known.
  void end_timeout(std::optional<Position> lacked, const Moment& now);
  Side side_of(Position position) const;
  void lose(Position position, Side side, const Moment& shown, const Passings& passings,
            bool by_timeout);
  void add_trigger(const Trigger& trigger);

  Clues* requester_;
  Clues* responder_;
  Passings requests_;
  Messages messages_;
  Holes holes_;
  Holes response_holes_;
  LatencyWatch latency_;
  Findings findings_;
  std::vector<Trigger> triggers_;
  std::uint64_t trigger_count_ = 0;

  Psn first_psn_;
  Moment first_;
  Moment last_;
  Duration longest_wait_{};
  bool answers_seen_ = false;
  bool congested_ = false;
  Position lowest_ = 0;
  /// One past: the newest request; the latest request; what is acknowledged; the newest response.
  Position next_ = 0;
  Position cursor_ = 0;
  Position acked_ = 0;
  std::optional<Position> answered_;
  bool response_goes_on_ = false;

  /// What the latest round of resends takes in, and when it began.
  Position round_from_ = 0;
  Position round_end_ = 0;
  Moment round_;
  Moment progress_;
  Moment last_nak_;
  std::optional<Nak> nak_;
  std::optional<Position> refused_;
  std::optional<Timeout> timeout_;
  /// A response that has been asked for again.
  std::optional<Position> awaited_response_;
  /// A packet that came late, unless the next shows that it began a resend.
  std::optional<Position> latecomer_;
  Duration quickest_ack_ = Duration::max();
  Absent absent_;
};

}  // namespace rocelab::analysis
