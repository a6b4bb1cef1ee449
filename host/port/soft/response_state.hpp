#pragma once

#include <optional>

#include "port/connection.hpp"
#include "port/record.hpp"

namespace rocelab {

/// What a responder's reflexes owe for one request.
struct Response {
  Order order = Order::none;
  /// An ACK, a NAK, or the headers of a READ's first response.
  std::optional<Packet> answer;
  bool cnp = false;
};

/// The responder's half of one reliable connection.
class ResponseState {
 public:
  explicit ResponseState(const Connection& connection)
      : expected_(connection.expected_psn), connection_(connection) {}

  const Connection& connection() const { return connection_; }

  /// Takes a packet of data that asks for nothing, if it is the next in order.
  bool take_in_order(Psn psn, bool ends_message) {
    if (psn != expected_) return false;
    expected_ = psn + 1;
    msn_ = (msn_ + (ends_message ? 1 : 0)) % Psn::modulus;
    in_gap_ = false;
    return true;
  }
  /// Takes a request that a rule has refused.
  void refuse(const Packet& request) { in_gap_ = in_gap_ || request.psn == expected_; }
  /// Takes a request or a response whose last bit came at `time`.
  Response respond(const Packet& request, bool marked, Time time, Duration cnp_interval);

 private:
  Packet answer(Opcode opcode, Psn psn, std::uint8_t syndrome) const;
  std::optional<Packet> answer_to(const Packet& request, Order order) const;

  Psn expected_;
  std::uint32_t msn_ = 0;
  bool in_gap_ = false;
  Time next_cnp_;
  Connection connection_;
};

}  // namespace rocelab
