#pragma once

#include <cstdint>
#include <optional>

#include "port/record.hpp"

namespace rocelab {

/// `sent` and `received` are the packets of a Port's own connections. `forwarded` are the frames
/// that come in to be forwarded.
enum class Path : std::uint8_t { sent, received, forwarded };

/// On a received packet, each acts as if the wire had done it.
enum class Action : std::uint8_t {
  drop,
  /// Sets ECN to "congestion experienced".
  mark,
  /// Flips one bit of the ICRC.
  corrupt,
  /// The frame goes on later, and others may overtake it.
  delay,
  /// The frame goes on, and then does again.
  duplicate,
  /// The frame goes on, and the Port sends another.
  answer,
  /// For a frame that comes: it is dropped, and the Port sends the answer if there is one. That
  /// counts as the NAK of the gap which it opens.
  refuse,
};

/// Acts on the `nth` packet that matches, and if it `repeats`, on each `nth` after that. With a QP
/// and a PSN, `nth` is the round: 1 is the first transmission.
///
/// Every rule counts for itself. Of the last four actions, only the first rule's is carried out on
/// one frame. A copy keeps the frame's mark or corruption, and meets no rule again.
struct Rule {
  static constexpr std::uint32_t largest_nth = (1U << 24) - 1;
  static constexpr Duration soonest = 200ns;
  /// Only the first few rules of a direction may act by chance.
  static constexpr std::size_t most_by_chance = 8;

  Path path = Path::sent;
  /// Only a forwarded frame can be `other`, which has no QP or PSN, and cannot be marked.
  PacketKind kind = PacketKind::data;
  /// The Port's own QP, or a forwarded packet's destination. Empty matches any.
  std::optional<Qpn> qp;
  std::optional<Psn> psn;
  std::uint32_t nth = 1;
  bool repeats = false;
  Action action = Action::drop;

  /// Of a delay or a duplicate; or to an answer's first bit, from the first bit of a frame that is
  /// sent and the last of one that comes.
  Duration after = soonest;
  Frame answer;

  /// With a seed of 24 bits, and no PSN, it acts by chance: on `nth` in 2^24 of its matches.
  std::optional<std::uint32_t> seed;
  /// It meets only frames that are sent, or have come, from this time on and before that one. The
  /// RTL judges a frame that is sent by when it would leave on a free wire.
  Time from;
  Time until = end_of_time;

  bool drops() const { return action == Action::drop || action == Action::refuse; }
  Sequel sequel() const;
};

/// A rule and its count of matches.
class RuleCounter {
 public:
  explicit RuleCounter(Rule rule)
      : rule_(std::move(rule)), left_(rule_.nth), luck_((rule_.seed.value_or(0) << 8) | 1) {}

  const Rule& rule() const { return rule_; }

  /// Counts a frame by its record, and says whether the rule acts on it.
  bool fires_on(const Record& record);
  /// Whether the frame is one that the rule counts, time aside.
  bool matches(const Record& record) const;

 private:
  bool is_lucky();

  Rule rule_;
  std::uint32_t left_;
  std::uint32_t luck_;
};

}  // namespace rocelab
