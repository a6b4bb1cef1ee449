#include "port/soft/read_server.hpp"

namespace rocelab {

Departure ReadServer::take() {
  Job& job = jobs_.front();
  Departure departure = static_cast<const Departure&>(job);
  const bool last = job.left <= job.mtu;
  if (job.mtu > 0) {
    Packet& packet = departure.packet;
    packet.opcode = opcode_of(Verb::read_response, !job.eager, last);
    packet.payload_bytes = static_cast<std::uint16_t>(last ? job.left : job.mtu);
    if (!info(packet.opcode).aeth) packet.aeth = {};
    job.left -= packet.payload_bytes;
    job.packet.psn = packet.psn + 1;
    job.eager = true;
  }
  if (last) jobs_.pop_front();
  return departure;
}

}  // namespace rocelab
