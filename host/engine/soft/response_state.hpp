#pragma once

#include <optional>

#include "engine/connection.hpp"
#include "engine/record.hpp"

namespace rocelab {

/// The packets that the responder's reflexes send in reply to one request.
struct Response {
  Order order = Order::none;
  /// An ACK, a NAK, or the headers of a READ's first response.
  std::optional<Packet> answer;
  bool cnp = false;
};

/// The responder's state of one reliable connection: expected PSN, MSN, and NAK and CNP
/// suppression.
class ResponseState {
 public:
  explicit ResponseState(const Connection& connection)
      : expected_psn_(connection.expected_psn), connection_(connection) {}

  const Connection& connection() const { return connection_; }

  /// The fast path for a data packet that needs no reply. Returns false unless `psn` is the
  /// expected one.
  bool take_in_order(Psn psn, bool ends_message) {
    if (psn != expected_psn_) return false;
    expected_psn_ = psn + 1;
    msn_ = (msn_ + (ends_message ? 1 : 0)) % Psn::modulus;
    nak_sent_ = false;
    return true;
  }
  /// Notes a request that a rule refused, so that the resulting gap gets no second NAK.
  void refuse(const Packet& request) { nak_sent_ = nak_sent_ || request.psn == expected_psn_; }
  /// Processes a packet whose last bit arrived at `time`. `request` may also be a READ or atomic
  /// response, which can draw only a CNP. `marked` means ECN-marked.
  Response respond(const Packet& request, bool marked, Time time, Duration cnp_interval);

 private:
  Packet answer(Opcode opcode, Psn psn, std::uint8_t syndrome) const;
  std::optional<Packet> answer_to(const Packet& request, Order order) const;

  Psn expected_psn_;
  std::uint32_t msn_ = 0;
  /// The current gap has already had its NAK.
  bool nak_sent_ = false;
  /// The earliest time at which the CNP interval allows another CNP.
  Time next_cnp_;
  Connection connection_;
};

}  // namespace rocelab
