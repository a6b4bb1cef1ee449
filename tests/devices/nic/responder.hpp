#pragma once

#include <algorithm>
#include <cstdint>
#include <deque>
#include <optional>
#include <vector>

#include "context.hpp"
#include "packet.hpp"
#include "receive_pipeline.hpp"

namespace independent_nic {

/// The half of a QP that answers requests. It judges each one on arrival, and dates the answer from
/// the moment at which the receive pipeline serves the request.
class Responder {
 public:
  Responder(Context& context, const Qp& qp, const QpAttributes& attributes,
            ReceivePipeline& pipeline);
  Responder(const Responder&) = delete;
  Responder& operator=(const Responder&) = delete;
  ~Responder();

  void on_request(const Packet& packet);
  void on_ack_timer_event();
  /// The ACK or NAK of an `answer` event, unless a newer answer has overtaken it.
  std::optional<Packet> answer_of(const Event& event);

  /// When the next READ response is ready.
  Time ready_at() const {
    return reads_.empty() ? never : std::max(reads_.front().ready_at, next_response_at_);
  }
  Packet next_response();

 private:
  struct Read {
    Time ready_at;
    /// The next PSN to send and one past the last, counted like `expected_`.
    std::int64_t next;
    std::int64_t end;
    std::uint32_t bytes_left;
    std::uint32_t msn;
    bool has_begun = false;
  };

  std::uint32_t psn_at(std::int64_t position) const;
  std::optional<std::uint64_t> write_address(const Packet& packet) const;
  std::optional<Packet>& slot_of(std::int64_t position);
  bool may_access(const Packet& packet) const;

  void on_expected(const Packet& packet);
  void on_duplicate(const Packet& packet, std::int64_t position);
  void on_out_of_order(const Packet& packet, std::int64_t position);
  bool execute(const Packet& packet);
  bool execute_read(const Packet& packet);
  void queue_read(const Packet& packet, std::int64_t position);

  void owe_ack();
  void send_ack(Time decided_at);
  void send_nak(std::uint8_t code);

  Context* context_;
  const ResponderSettings* settings_;
  const Qp* qp_;
  QpAttributes attributes_;
  ReceivePipeline* pipeline_;

  /// When the request in hand is served.
  Time served_at_ = 0;
  /// The expected PSN, counted from the peer's first in 64 bits.
  std::int64_t expected_ = 0;
  std::uint32_t msn_ = 0;
  std::uint64_t write_cursor_ = 0;
  bool has_failed_ = false;
  bool saw_migreq0_ = false;
  /// When it sent a NAK for the expected PSN, or `never` if it has sent none.
  Time naked_at_ = never;

  /// A ring of the packets that are kept past a gap.
  std::vector<std::optional<Packet>> kept_;
  std::int64_t kept_count_ = 0;
  std::deque<Read> reads_;
  Time next_response_at_ = 0;

  /// The coalesced ACK: how many requests it covers so far, up to where, and when it must leave.
  std::int64_t acks_owed_ = 0;
  std::int64_t owed_received_ = 0;
  std::uint32_t owed_msn_ = 0;
  Time ack_due_at_ = never;
  Time last_ack_at_ = 0;
  std::int64_t newest_answered_ = 0;
};

}  // namespace independent_nic
