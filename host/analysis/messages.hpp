#pragma once

#include <deque>

#include "analysis/analysis.hpp"
#include "analysis/holes.hpp"

namespace rocelab::analysis {

/// These two take responses as well as requests.
inline bool starts_message(Opcode opcode) {
  return info(opcode).starts_message || opcode == Opcode::read_response_first ||
         opcode == Opcode::read_response_only || opcode == Opcode::atomic_acknowledge;
}
inline bool ends_message(Opcode opcode) {
  return info(opcode).ends_message || opcode == Opcode::read_response_last ||
         opcode == Opcode::read_response_only || opcode == Opcode::atomic_acknowledge;
}

/// What a flow's messages are like, and which of them are unanswered.
class Messages {
 public:
  struct Open {
    Position first = 0;
    Position last = 0;
    /// When its last packet first passed.
    Moment sent;
    bool needs_response = false;
    /// No other was unanswered then.
    bool alone = false;
  };

  /// Of a request that is new. Returns how many PSNs it takes; of a READ whose MTU is not known
  /// yet, the fewest that it can.
  Position take(const Packet& request, Position position, const Moment& now);
  /// Returns the newest of the messages that end before `limit`, which it forgets.
  std::optional<Open> close_before(Position limit);

  /// From a packet that must fill it.
  void learn_mtu(const Packet& packet);
  /// The newest request is a READ, and was taken before the MTU was known.
  bool ends_in_doubt() const { return unsized_read_.has_value(); }
  /// Lets that READ reach up to `limit`, where the next request starts.
  void stretch_last_read(Position limit);
  /// Where that READ ends, once the MTU is known.
  std::optional<Position> mend_last_read();

  std::optional<std::uint32_t> mtu() const { return mtu_; }
  const std::deque<Open>& open() const { return open_; }
  const Open* holding(Position position) const;
  bool in_mid_message() const { return started_.has_value(); }

  /// For requests from `lowest` up to `next`. Returns the position of the flow's packet 0.
  Position describe(Flow& flow, Position lowest, Position next) const;

 private:
  struct Sort {
    Verb verb;
    std::uint64_t size;
    std::uint64_t count;
  };

  void count(Verb verb, std::uint64_t size);

  std::deque<Open> open_;
  std::uint32_t depth_ = 0;
  std::optional<std::uint32_t> mtu_;
  std::optional<std::uint32_t> unsized_read_;
  /// Of the message that is under way, and of the first whose start is known.
  std::optional<Position> started_;
  std::optional<Position> first_start_;
  std::vector<Sort> sorts_;
  Verb last_verb_ = Verb::write;
};

}  // namespace rocelab::analysis
