#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "port/record.hpp"

namespace rocelab {

/// `nak` covers every acknowledgement that is not an ACK.
enum class PacketKind : std::uint8_t { data, ack, nak, cnp };

std::optional<PacketKind> kind_of(const Packet& packet);

/// A mark sets ECN to "congestion experienced". On a received frame it acts as if the frame had
/// arrived marked.
enum class Action : std::uint8_t { drop, mark };

/// Acts on the `nth` packet that matches, and if it `repeats`, on each `nth` after that. With a
/// connection and a PSN, `nth` is the round: 1 is the first transmission.
struct Rule {
  static constexpr std::uint32_t largest_nth = (1U << 24) - 1;

  Direction direction = Direction::sent;
  PacketKind kind = PacketKind::data;
  /// Empty matches any.
  std::optional<Qpn> connection;
  std::optional<Psn> psn;
  std::uint32_t nth = 1;
  bool repeats = false;
  Action action = Action::drop;
};

/// A rule and its count of matches.
class RuleCounter {
 public:
  explicit RuleCounter(const Rule& rule) : rule_(rule), left_(rule.nth) {}

  const Rule& rule() const { return rule_; }

  /// Counts a packet of one of the Port's connections, and says whether the rule acts on it.
  bool fires_on(Direction direction, Qpn connection, const Packet& packet);

 private:
  Rule rule_;
  std::uint32_t left_;
};

}  // namespace rocelab
