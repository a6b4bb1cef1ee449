#pragma once

#include <cstdint>
#include <optional>

#include "engine/record.hpp"

namespace rocelab {

/// The frames that a rule applies to. `sent` and `received` are the packets of the Port's own
/// connections. `forwarded` are the frames that it receives in order to forward them.
enum class Path : std::uint8_t { sent, received, forwarded };

/// The fault that a rule injects. On a received frame, the effect is as if the network had done it.
enum class Action : std::uint8_t {
  drop,
  /// Sets ECN to "congestion experienced".
  mark,
  /// Flips one bit of the ICRC.
  corrupt,
  /// Delays the frame. Other frames may overtake it.
  delay,
  /// Delivers the frame, and later a copy of it.
  duplicate,
  /// Delivers the frame, and has the Port send Rule::answer.
  answer,
  /// Drops an incoming frame, and has the Port send Rule::answer if there is one. The engine then
  /// sends no NAK of its own for the resulting gap.
  refuse,
};

/// A match-action rule that injects a fault. It acts on the `nth` matching packet, and if it
/// `repeats`, on every `nth` after that. With a QP and a PSN, `nth` counts that packet's
/// transmissions: 1 is the original, and 2 the first retransmission.
///
/// Each rule counts its own matches. If several rules would delay, duplicate, answer or refuse one
/// frame, only the first one's follow-up happens. A delayed or duplicated copy keeps its ECN mark
/// or corruption, and is not matched against the rules again.
struct Rule {
  static constexpr std::uint32_t largest_nth = (1U << 24) - 1;
  static constexpr Duration min_delay = 200ns;
  /// Only the first `max_random` rules of each direction may be random (have a `seed`).
  static constexpr std::size_t max_random = 8;

  Path path = Path::sent;
  /// `other` is allowed only on the forwarded path, with no QP or PSN, and not with Action::mark.
  PacketKind kind = PacketKind::data;
  /// The Port's own QP, or a forwarded packet's destination. Empty matches any.
  std::optional<Qpn> qp;
  std::optional<Psn> psn;
  std::uint32_t nth = 1;
  bool repeats = false;
  Action action = Action::drop;

  /// The delay of the follow-up: the late frame, the duplicate or the answer. The delay starts at
  /// the first bit of a sent frame, or the last bit of a received one. For an answer, the delay
  /// ends at the answer's first bit.
  Duration after = min_delay;
  /// The whole frame to send for Action::answer or Action::refuse.
  Frame answer;

  /// A 24-bit seed makes the rule random: it acts on each match with probability `nth` / 2^24. A
  /// random rule cannot have a PSN.
  std::optional<std::uint32_t> seed;
  /// The rule applies to frames sent or received in [from, until). For a sent frame, the RTL uses
  /// the time at which it would leave on an idle wire.
  Time from;
  Time until = end_of_time;

  bool drops() const { return action == Action::drop || action == Action::refuse; }
  FollowUp follow_up() const;
};

/// A rule and its count of matches.
class RuleCounter {
 public:
  explicit RuleCounter(Rule rule)
      : rule_(std::move(rule)),
        matches_left_(rule_.nth),
        prng_((rule_.seed.value_or(0) << 8) | 1) {}

  const Rule& rule() const { return rule_; }

  /// Counts the frame if it matches, and returns whether the rule acts on it.
  bool fires_on(const Record& record);
  /// Whether the frame matches the rule, ignoring `from` and `until`.
  bool matches(const Record& record) const;

 private:
  bool fires_at_random();

  Rule rule_;
  /// The matches until the rule next acts. Zero once a rule that does not repeat has acted.
  std::uint32_t matches_left_;
  /// The xorshift state of a random rule. The seed fills its top 24 bits, and it is never zero.
  std::uint32_t prng_;
};

}  // namespace rocelab
