#pragma once

#include <boost/container/deque.hpp>

#include "workflows/analysis/analysis.hpp"
#include "workflows/analysis/psn_gaps.hpp"

namespace rocelab::analysis {

/// `starts_message` and `ends_message` also cover responses, which OpcodeInfo's flags do not.
inline bool starts_message(Opcode opcode) {
  return info(opcode).starts_message || opcode == Opcode::read_response_first ||
         opcode == Opcode::read_response_only || opcode == Opcode::atomic_acknowledge;
}
inline bool ends_message(Opcode opcode) {
  return info(opcode).ends_message || opcode == Opcode::read_response_last ||
         opcode == Opcode::read_response_only || opcode == Opcode::atomic_acknowledge;
}

/// Tracks a flow's outstanding messages, and infers its verb, message size and MTU.
///
/// A READ request takes one PSN for each response packet, so its extent depends on the MTU. Until a
/// full packet reveals the MTU, a READ is "unsized": it is given the fewest PSNs possible, and is
/// corrected later.
class MessageTracker {
 public:
  struct Outstanding {
    Position first = 0;
    Position last = 0;
    /// When the message's last packet was first transmitted.
    FrameTime sent;
    bool needs_response = false;
    /// Whether no other message was outstanding at that time.
    bool alone = false;
  };

  /// Takes a request that is not a retransmission. Returns the number of PSNs that it occupies.
  Position take(const Packet& request, Position position, const FrameTime& now);
  /// Removes the messages that end before `limit`, and returns the newest of them.
  std::optional<Outstanding> close_before(Position limit);

  /// Call this before `take` if the PSNs before the request are missing. They may have held the end
  /// of one message and the start of the next.
  void note_gap() { follows_gap_ = true; }

  /// Learns the MTU from a First or Middle packet, whose payload is exactly one MTU.
  void learn_mtu(const Packet& packet);
  /// Whether the newest request is an unsized READ.
  bool has_unsized_read() const { return unsized_read_bytes_.has_value(); }
  /// Extends the unsized READ up to `limit`, where the next request starts.
  void stretch_last_read(Position limit);
  /// Once the MTU is known, corrects the unsized READ and returns the position after it.
  std::optional<Position> resize_last_read();

  std::optional<std::uint32_t> mtu() const { return mtu_; }
  /// The outstanding messages, oldest first.
  const boost::container::deque<Outstanding>& open() const { return open_; }
  /// The outstanding message that contains `position`, or null.
  const Outstanding* holding(Position position) const;
  bool has_reads() const { return last_read_.has_value(); }
  bool has_only_reads() const { return has_reads() && !has_other_verbs_; }
  /// How many READs would start in [from, to), if all were as long as the latest.
  std::uint64_t reads_starting_in(Position from, Position to) const;
  bool in_mid_message() const { return message_start_.has_value(); }

  /// Fills in the flow's message fields, given that its requests cover [lowest, next). Returns the
  /// position of the flow's packet 0, which precedes `lowest` if the capture began in mid-message.
  Position describe(Flow& flow, Position lowest, Position next) const;

 private:
  /// How many messages had this verb and this size in bytes.
  struct SizeCount {
    Verb verb;
    std::uint64_t size;
    std::uint64_t count;
  };

  void count(Verb verb, std::uint64_t size);

  boost::container::deque<Outstanding> open_;
  std::uint32_t max_depth_ = 0;
  std::optional<std::uint32_t> mtu_;
  /// The largest payload so far, as a power of two. The MTU is no smaller.
  std::uint32_t min_mtu_ = 256;
  std::optional<std::uint32_t> unsized_read_bytes_;
  /// The position and the length of the latest READ.
  std::optional<std::pair<Position, Bytes>> last_read_;
  bool has_other_verbs_ = false;
  /// The common divisor of the PSNs that unsized READs took, and of the distances between the ends
  /// of SENDs.
  Position unsized_read_psns_ = 0;
  Position send_period_ = 0;
  /// The position and the payload of the latest last packet of a SEND.
  std::optional<std::pair<Position, std::uint16_t>> last_send_end_;
  /// Whether some packets are missing since the start of the current message.
  bool follows_gap_ = false;
  /// The position at which the current message started.
  std::optional<Position> message_start_;
  /// The first known message boundary.
  std::optional<Position> first_boundary_;
  std::vector<SizeCount> size_counts_;
  Verb last_verb_ = Verb::write;
};

}  // namespace rocelab::analysis
