#pragma once

#include <optional>

#include "port/connection.hpp"
#include "port/record.hpp"

namespace rocelab {

/// What a responder's reflexes owe for one request.
struct Response {
  Order order = Order::none;
  /// An ACK or a NAK.
  std::optional<Packet> acknowledgement;
  bool cnp = false;
};

/// The responder's half of one reliable connection.
class ResponseState {
 public:
  explicit ResponseState(const Connection& connection)
      : connection_(connection), expected_(connection.expected_psn) {}

  /// Takes a SEND or WRITE packet whose last bit came at `time`.
  Response respond(const Packet& request, bool marked, Time time, Duration cnp_interval);

 private:
  Packet acknowledgement(Psn psn, std::uint8_t syndrome) const;

  Connection connection_;
  Psn expected_;
  std::uint32_t msn_ = 0;
  bool in_gap_ = false;
  Time next_cnp_;
};

}  // namespace rocelab
