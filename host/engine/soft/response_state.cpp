#include "engine/soft/response_state.hpp"

namespace rocelab {

Packet ResponseState::answer(Opcode opcode, Psn psn, std::uint8_t syndrome) const {
  return {.opcode = opcode,
          .destination_qp = connection_.peer_qp,
          .psn = psn,
          .traffic_class = connection_.traffic_class,
          .aeth = {syndrome, msn_}};
}

std::optional<Packet> ResponseState::answer_to(const Packet& request, Order order) const {
  if (order == Order::ahead) {
    if (connection_.nak_gaps && !nak_sent_)
      return answer(Opcode::acknowledge, expected_psn_, Aeth::sequence_nak);
  } else if (request.opcode == Opcode::read_request) {
    if (connection_.serve_reads) return answer(Opcode::read_response_first, request.psn, Aeth::ack);
  } else if (request.is_data() && connection_.acknowledge &&
             (request.ack_request || order == Order::duplicate)) {
    return answer(Opcode::acknowledge, expected_psn_ - 1, Aeth::ack);
  }
  return {};
}

Response ResponseState::respond(const Packet& request, bool marked, Time time,
                                Duration cnp_interval) {
  Response response{.cnp = marked && connection_.notify_marks && time >= next_cnp_};
  if (response.cnp) next_cnp_ = time + cnp_interval;
  if (!request.is_from_requester() || service_of(request.opcode) != Service::rc) return response;

  const std::int32_t distance = request.psn.distance_from(expected_psn_);
  response.order = distance > 0 ? Order::ahead : distance < 0 ? Order::duplicate : Order::expected;
  if (distance == 0) {
    expected_psn_ = expected_psn_ + psns_of(request, connection_.mtu);
    if (info(request.opcode).ends_message) msn_ = (msn_ + 1) % Psn::modulus;
  }
  response.answer = answer_to(request, response.order);
  if (distance >= 0) nak_sent_ = distance > 0;
  return response;
}

}  // namespace rocelab
