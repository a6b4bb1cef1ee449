#include "probing/trace.hpp"

#include <algorithm>

namespace rocelab {

Evidence evidence_of(const TracedPacket& traced) {
  const Packet& packet = traced.packet;
  // The opcodes are numbered in this order: SENDs, WRITEs, the READ request, READ responses.
  std::string name = packet.opcode >= Opcode::write_first ? "WRITE" : "SEND";
  if (packet.opcode >= Opcode::read_request)
    name = packet.opcode == Opcode::read_request ? "READ request" : "READ response";
  if (packet.is_marked()) name = "marked " + name;
  if (packet.opcode == Opcode::acknowledge) name = packet.is_ack() ? "ACK" : "NAK";
  if (packet.is_cnp()) name = "CNP";
  return {traced.direction == Direction::sent, name, packet.psn, traced.first_bit};
}

Trace::Trace(Rig& rig, std::size_t port)
    : rig_(rig), port_(rig.port(port)), records_(port_.listen([this](const Record& record) {
        if (record.sent() && !record.packet)
          raw_frames_.push_back({.first_bit = record.first_bit, .last_bit = record.last_bit});
        // The last records of a closed QP may still be on their way from the engine.
        if (!record.connection || !record.packet || !port_.is_open(*record.connection)) return;
        packets_[static_cast<std::size_t>(record.direction)].push_back(
            {record.direction, *record.connection, *record.packet, record.first_bit,
             record.last_bit});
      })) {}

std::vector<TracedPacket> Trace::matching(Direction direction, const PacketTest& test) const {
  std::vector<TracedPacket> found;
  std::ranges::copy_if(all(direction), std::back_inserter(found), test, &TracedPacket::packet);
  return found;
}

std::optional<TracedPacket> Trace::await(Direction direction, const PacketTest& test,
                                         Duration timeout) {
  const std::vector<TracedPacket>& traced = all(direction);
  std::size_t next = 0;
  const auto arrived = [&] {
    while (next < traced.size() && !test(traced[next].packet)) ++next;
    return next < traced.size();
  };
  if (!rig_.await(arrived, timeout)) return {};
  return traced[next];
}

}  // namespace rocelab
