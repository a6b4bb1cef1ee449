#include "port/soft/response_state.hpp"

namespace rocelab {

Packet ResponseState::acknowledgement(Psn psn, std::uint8_t syndrome) const {
  return {.opcode = Opcode::acknowledge,
          .destination_qp = connection_.peer_qp,
          .psn = psn,
          .traffic_class = connection_.traffic_class,
          .aeth = {syndrome, msn_}};
}

Response ResponseState::respond(const Packet& request, bool marked, Time time,
                                Duration cnp_interval) {
  Response response;
  const std::int32_t distance = request.psn.distance_from(expected_);
  if (distance > 0) {
    response.order = Order::ahead;
    if (connection_.nak_gaps && !in_gap_) {
      response.acknowledgement = acknowledgement(expected_, Aeth::sequence_nak);
    }
    in_gap_ = true;
  } else {
    response.order = distance == 0 ? Order::expected : Order::duplicate;
    if (distance == 0) {
      expected_ = expected_ + 1;
      in_gap_ = false;
      if (info(request.opcode).ends_message) msn_ = (msn_ + 1) % Psn::modulus;
    }
    if (connection_.acknowledge && (request.ack_request || distance < 0)) {
      response.acknowledgement = acknowledgement(expected_ - 1, Aeth::ack);
    }
  }
  response.cnp = marked && connection_.notify_marks && time >= next_cnp_;
  if (response.cnp) next_cnp_ = time + cnp_interval;
  return response;
}

}  // namespace rocelab
