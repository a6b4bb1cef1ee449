#include "engine/soft/read_server.hpp"

namespace rocelab {

Departure ReadServer::take() {
  Reply& reply = replies_.front();
  Departure departure = static_cast<const Departure&>(reply);
  const bool last = reply.bytes_left <= reply.mtu;
  if (reply.mtu > 0) {
    Packet& packet = departure.packet;
    // `unscheduled` is false only for a READ's first response, so it selects a First or Only
    // opcode.
    packet.opcode = opcode_of(Verb::read_response, !reply.unscheduled, last);
    packet.payload_bytes = static_cast<std::uint16_t>(last ? reply.bytes_left : reply.mtu);
    if (!info(packet.opcode).aeth) packet.aeth = {};
    reply.bytes_left -= packet.payload_bytes;
    reply.packet.psn = packet.psn + 1;
    reply.unscheduled = true;
  }
  if (last) replies_.pop_front();
  return departure;
}

}  // namespace rocelab
