#pragma once

#include <list>
#include <map>
#include <memory>
#include <unordered_map>

#include "engine/record.hpp"
#include "engine/train.hpp"
#include "transport/behaviour.hpp"

namespace rocelab {

/// The access rights and buffers that a responder's QP offers to its peer.
struct Access {
  bool writes = false;
  bool reads = false;
  bool atomics = false;
  std::uint64_t address = 0;
  Bytes length;
  std::uint32_t rkey = 0;
  /// The contents of the `length` bytes at `address`. If null, WRITEs are discarded and READs
  /// return the test pattern. WRITE and SEND payloads are stored only while the Port records whole
  /// frames.
  std::shared_ptr<Frame> memory;

  /// The size of each receive buffer. Empty if the QP never posts any.
  std::optional<Bytes> receive_size;
  std::uint32_t qkey = 0;
  /// How many of the latest READs and atomics are remembered, so that duplicates can be answered.
  std::uint32_t reads_in_flight = 16;
};

/// A message that a responder has executed.
struct Message {
  Verb verb = Verb::write;
  Psn first_psn;
  Bytes size;
  /// The immediate data, or the R_Key of a SEND with invalidate.
  std::uint32_t immediate = 0;
  /// Whether every packet passed the Port's check of the payload pattern.
  bool intact = true;
  /// The payload of a SEND.
  Frame bytes;
};

/// The responder's protocol logic for one QP. It checks each request's PSN, opcode, length and
/// access rights, executes it, and returns the reply. It has no clock, and sends nothing itself.
class ResponderQp {
 public:
  struct Outcome {
    /// An ACK, a NAK or a response. The caller fills in its connection and start time.
    std::optional<Train> reply;
    std::optional<Message> message;
    /// The later messages that were waiting for this request to fill a gap.
    std::vector<Message> released;
  };

  ResponderQp(const Connection& connection, Access access, const NicBehaviour& behaviour);

  /// Processes a request that arrived intact.
  Outcome receive(const Record& record, const Packet& request);
  /// Notes a request that a rule has already refused, so that the gap draws no second NAK.
  void refuse(const Packet& request) { nak_sent_ = nak_sent_ || request.psn == expected_psn_; }
  /// Notes a READ response that has been sent. A READ counts towards the NIC's `read_depth` until
  /// its last response has.
  void on_response_sent(Psn psn);

  /// Returns the syndrome of the fatal NAK, if there was one. The QP then ignores all requests.
  std::optional<std::uint8_t> failure() const { return failure_; }

 private:
  /// The state that is kept in order to answer a duplicate READ or atomic request.
  struct SavedResponse {
    Psn psn;
    /// How many PSNs the request consumed.
    std::uint32_t psns;
    std::uint32_t msn;
    /// For an atomic, the value that was in memory before it.
    std::optional<std::uint64_t> original;
  };

  Outcome receive_in_order(const Record& record, const Packet& request);
  std::optional<Train> receive_past_gap(const Record& record, const Packet& request);
  /// Executes the kept requests that are now in order, and gives `outcome` one reply for them all.
  void release_kept(Outcome& outcome, Time now);
  Outcome receive_uc_ud(const Record& record, const Packet& request);
  std::optional<Train> answer_duplicate(const Packet& duplicate) const;

  /// Returns the NAK syndrome of the first check that the request fails, if any.
  std::optional<std::uint8_t> find_error(const Packet& request, Time time);
  /// Whether the opcode continues the partly received message, or starts one if there is none.
  bool is_opcode_in_order(const Packet& request) const;
  bool is_allowed(const Packet& request) const;
  bool has_right_length(const Packet& request) const;
  bool in_region(std::uint64_t address, std::uint32_t rkey, std::uint64_t length) const;
  /// Whether a receive buffer is posted at `time`.
  bool has_buffer(Time time);

  Outcome execute(const Record& record, const Packet& request);
  void store_payload(const Record& record, const Packet& request, Message& message);
  std::uint64_t apply_atomic(const Packet& request);

  Train acknowledgement(Psn psn, std::uint8_t syndrome) const;
  Train response(const Packet& request, const SavedResponse& saved) const;

  Service service_;
  std::uint32_t mtu_;
  Access access_;
  ReceiveQueue recv_queue_;
  bool acks_duplicates_;
  Reordering reordering_;
  std::optional<std::uint32_t> read_depth_;

  Psn expected_psn_;
  std::uint32_t msn_ = 0;
  /// Whether the expected PSN has been NAKed. Later PSNs are then dropped silently until it
  /// arrives.
  bool nak_sent_ = false;
  std::optional<std::uint8_t> failure_;
  /// The requests that are kept past a gap, by the value of their PSN.
  std::map<std::uint32_t, Record> kept_;
  /// The newest request past the gap that was not kept.
  std::optional<Psn> newest_dropped_;
  /// The PSN of the last response of each READ that is being served, if `read_depth_` is set.
  std::list<Psn> reads_being_served_;
  /// The message that is partly received.
  std::optional<Message> partial_;
  /// The RETH of the latest WRITE or READ.
  Reth last_reth_;
  /// The time at which each used receive buffer will be posted again.
  std::list<Time> reposts_;
  std::list<SavedResponse> saved_responses_;
  /// The 64-bit words that atomics have accessed, by address.
  std::unordered_map<std::uint64_t, std::uint64_t> atomic_words_;
};

}  // namespace rocelab
