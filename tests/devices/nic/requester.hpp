#pragma once

#include <cstdint>

#include "context.hpp"
#include "limiter.hpp"
#include "packet.hpp"
#include "retry_policy.hpp"

namespace independent_nic {

/// The half of a QP that sends requests. It counts PSNs from 0 in 64 bits, so they never wrap.
class Requester {
 public:
  using Progress = rocelab::design::Progress;

  Requester(Context& context, const Qp& qp, const QpAttributes& attributes, Limiter& limiter);

  Progress progress() const { return progress_; }
  /// True from a gap in a READ's responses until the missing response arrives.
  bool is_recovering_read() const { return is_recovering_read_; }
  /// Whether the next packet has been sent before.
  bool is_retransmitting() const { return resend_ != none || next_ < unsent_; }
  void hold_until(Time time) { held_until_ = std::max(held_until_, time); }

  /// When it may have a packet to send. It is `never` while only an answer or an event can help.
  Time ready_at();
  Packet next_packet();

  void on_acknowledge(const Packet& packet);
  void on_read_response(const Packet& packet);
  void on_recovery_event();
  void on_timeout_event();

 private:
  static constexpr std::int64_t none = -1;

  bool is_read() const { return qp_->verb == rocelab::design::Verb::read; }
  std::int64_t position_of(std::uint32_t psn) const;
  std::int64_t message_start(std::int64_t position) const;
  std::int64_t window();
  Packet make_packet(std::int64_t position) const;

  void acknowledge_before(std::int64_t position);
  void on_sequence_nak();
  void on_rnr_nak(std::uint8_t timer_code);
  void schedule_recovery(Time reaction);
  void go_back();
  void restart_timer();
  void fail();

  Context* context_;
  const RequesterSettings* settings_;
  const Qp* qp_;
  Limiter* limiter_;
  RetryPolicy retry_policy_;
  std::uint32_t rnr_retry_;
  std::uint32_t rnr_retries_ = 0;
  std::int64_t per_message_;
  std::int64_t total_;
  std::int64_t depth_;
  Progress progress_;

  /// The oldest unacknowledged PSN, the next to send, and the first that was never sent.
  std::int64_t acknowledged_ = 0;
  std::int64_t next_ = 0;
  std::int64_t unsent_ = 0;
  /// One past the newest PSN that asked for an answer. The timer runs only while one is owed.
  std::int64_t requested_ = 0;
  /// The PSN that the last NAK named, and the one that selective repeat is about to resend.
  std::int64_t lost_ = none;
  std::int64_t resend_ = none;
  /// The PSN whose round trip is being measured.
  std::int64_t timed_ = none;
  Time timed_at_ = 0;

  bool is_recovering_read_ = false;
  Time held_until_ = 0;
  Time recovery_at_ = never;
  Time deadline_ = never;
  /// The timer's event is not moved at each ACK. If it comes too early, it is pushed again.
  Time timer_event_at_ = never;
};

}  // namespace independent_nic
