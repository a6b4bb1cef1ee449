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
};

/// Acts on the `nth` packet that matches, and if it `repeats`, on each `nth` after that. With a QP
/// and a PSN, `nth` is the round: 1 is the first transmission.
///
/// Every rule counts for itself. Of the last three actions, only the first rule's is carried out on
/// one frame. A copy keeps the frame's mark or corruption, and meets no rule again.
struct Rule {
  static constexpr std::uint32_t largest_nth = (1U << 24) - 1;
  static constexpr Duration soonest = 200ns;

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

  Sequel sequel() const;
};

/// A rule and its count of matches.
class RuleCounter {
 public:
  explicit RuleCounter(Rule rule) : rule_(std::move(rule)), left_(rule_.nth) {}

  const Rule& rule() const { return rule_; }

  /// Counts a frame by its record, and says whether the rule acts on it.
  bool fires_on(const Record& record);

 private:
  bool matches(const Record& record) const;

  Rule rule_;
  std::uint32_t left_;
};

}  // namespace rocelab
