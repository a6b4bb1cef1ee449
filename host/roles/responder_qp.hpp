#pragma once

#include <list>
#include <memory>
#include <unordered_map>

#include "port/record.hpp"
#include "port/train.hpp"
#include "traits/personality.hpp"

namespace rocelab {

/// What a responder's QP lets its peer do.
struct Access {
  bool writes = false;
  bool reads = false;
  bool atomics = false;
  std::uint64_t address = 0;
  Bytes length;
  std::uint32_t rkey = 0;
  /// The `length` bytes there. Without them, WRITEs go nowhere and READs give the pattern. A
  /// WRITE's bytes, like a SEND's, are known only while the Port records whole frames.
  std::shared_ptr<Frame> memory;

  /// Of each receive buffer. Empty if none is ever posted.
  std::optional<Bytes> receive_size;
  std::uint32_t qkey = 0;
  /// How many of the newest READs and atomics can be asked for again.
  std::uint32_t reads_in_flight = 16;
};

/// A request that a responder has carried out.
struct Message {
  Verb verb = Verb::write;
  Psn first_psn;
  Bytes size;
  /// Or the key that a SEND invalidates.
  std::uint32_t immediate = 0;
  /// No packet failed the Port's check of the pattern.
  bool intact = true;
  /// Of a SEND.
  Frame bytes;
};

/// One QP's responder, as the rules that decide what each request is owed. It keeps no time.
class ResponderQp {
 public:
  struct Outcome {
    /// An ACK, a NAK or a response, with no connection or time as yet.
    std::optional<Train> reply;
    std::optional<Message> message;
  };

  ResponderQp(const Connection& connection, Access access, const Tuning& tuning,
              bool acks_duplicates = true);

  /// Takes a request that got through.
  Outcome take(const Record& record, const Packet& request);
  /// Takes one that a rule has refused.
  void refuse(const Packet& request) { in_gap_ = in_gap_ || request.psn == expected_; }

  /// The syndrome of the NAK that ended the QP, which is silent from then on.
  std::optional<std::uint8_t> failure() const { return failure_; }

 private:
  /// A READ or an atomic that may be asked for again.
  struct Answered {
    Psn psn;
    std::uint32_t psns;
    std::uint32_t msn;
    std::optional<std::uint64_t> original;
  };

  Outcome take_unreliable(const Record& record, const Packet& request);
  std::optional<Train> repeat(const Packet& duplicate) const;

  /// The syndrome of the first check that fails.
  std::optional<std::uint8_t> objection(const Packet& request, Time time);
  bool follows_on(const Packet& request) const;
  bool is_allowed(const Packet& request) const;
  bool has_right_length(const Packet& request) const;
  bool may_touch(std::uint64_t address, std::uint32_t rkey, std::uint64_t length) const;
  bool has_buffer(Time time);

  Outcome execute(const Record& record, const Packet& request);
  void place(const Record& record, const Packet& request, Message& message);
  std::uint64_t apply_atomic(const Packet& request);

  Train acknowledgement(Psn psn, std::uint8_t syndrome) const;
  Train response(const Packet& request, const Answered& answered) const;

  Service service_;
  std::uint32_t mtu_;
  Access access_;
  std::optional<std::uint32_t> buffers_;
  Duration repost_;
  std::uint8_t rnr_timer_code_;
  bool acks_duplicates_;

  Psn expected_;
  std::uint32_t msn_ = 0;
  bool in_gap_ = false;
  std::optional<std::uint8_t> failure_;
  /// The message that has begun, and where a WRITE is going.
  std::optional<Message> open_;
  Reth target_;
  /// When each buffer that has been used is posted again.
  std::list<Time> reposts_;
  std::list<Answered> answered_;
  std::unordered_map<std::uint64_t, std::uint64_t> cells_;
};

}  // namespace rocelab
