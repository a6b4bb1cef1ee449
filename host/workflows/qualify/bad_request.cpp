#include "workflows/qualify/bad_request.hpp"

#include <fmt/core.h>

#include "probing/experiment.hpp"
#include "probing/trace.hpp"
#include "testbed/session.hpp"
#include "wire/frame.hpp"

namespace rocelab {
namespace {

constexpr std::uint16_t write_bytes = 64;

std::string nak_text(std::uint8_t syndrome) { return fmt::format("NAK {:#04x}", syndrome); }

Packet make_invalid(Packet packet, BadRequest request, std::uint32_t mtu) {
  switch (request) {
    case BadRequest::key: packet.reth.rkey = ~packet.reth.rkey; break;
    case BadRequest::length: packet.reth.length = write_bytes / 2; break;
    case BadRequest::opcode:
      packet.opcode = Opcode::write_middle;
      packet.reth = {};
      packet.payload_bytes = static_cast<std::uint16_t>(mtu);
      break;
  }
  return packet;
}

}  // namespace

std::string required_answer(BadRequest request) {
  return nak_text(request == BadRequest::key ? Aeth::access_error : Aeth::invalid_request);
}

std::string answer_to(BadRequest request, Rig& receiver) {
  const Session session(receiver, {.role = Role::receiver, .message_size = {write_bytes}});
  session.job().go(Time());
  const Session::Qp& qp = session.qps().front();
  Port& port = receiver.port(0);
  const Connection connection = port.connection(qp.local);
  Route route = connection.route;
  route.source_mac = port.mac();

  Trace trace(receiver, 0);
  const auto exchange = [&](const Packet& packet) {
    trace.clear();
    const Frame frame = build_frame(route, packet);
    // Sending the frame costs the engine one command, and one more for each 64 bytes or part.
    port.send(frame, port.earliest(2 + frame.size() / 64));
    const auto answers = [&](const Packet& answer) {
      return answer.opcode == Opcode::acknowledge && (!answer.is_ack() || answer.psn == packet.psn);
    };
    return trace.await(Direction::received, answers, answer_timeout);
  };

  Packet write{.opcode = Opcode::write_only,
               .destination_qp = connection.peer_qp,
               .psn = qp.first_psn,
               .ack_request = true,
               .traffic_class = connection.traffic_class,
               .reth = {qp.peer.address, qp.peer.rkey, write_bytes},
               .payload_bytes = write_bytes};
  if (const std::optional<TracedPacket> ack = exchange(write); !ack || !ack->packet.is_ack())
    throw Wedged("the receiver did not acknowledge a valid WRITE");

  write.psn = write.psn + 1;
  const std::optional<TracedPacket> answer = exchange(make_invalid(write, request, connection.mtu));
  if (!answer) return "no answer";
  if (answer->packet.is_ack()) return "ACK";
  return nak_text(answer->packet.aeth.syndrome) +
         (answer->packet.psn == write.psn ? "" : " for another PSN");
}

}  // namespace rocelab
