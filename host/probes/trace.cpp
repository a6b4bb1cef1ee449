#include "probes/trace.hpp"

#include <algorithm>

namespace rocelab {

Evidence evidence_of(const Seen& seen) {
  const Packet& packet = seen.packet;
  std::string name = packet.opcode >= Opcode::write_first ? "WRITE" : "SEND";
  if (packet.is_marked()) name = "marked " + name;
  if (packet.opcode == Opcode::acknowledge) name = packet.is_ack() ? "ACK" : "NAK";
  if (packet.is_cnp()) name = "CNP";
  return {seen.direction == Direction::sent, name, packet.psn, seen.first_bit};
}

Trace::Trace(Rig& rig, std::size_t port)
    : rig_(rig), records_(rig.port(port).listen([this](const Record& record) {
        if (!record.connection || !record.packet) return;
        seen_[static_cast<std::size_t>(record.direction)].push_back(
            {record.direction, *record.connection, *record.packet, record.first_bit,
             record.last_bit});
      })) {}

std::vector<Seen> Trace::matching(Direction direction, const PacketTest& test) const {
  std::vector<Seen> found;
  std::ranges::copy_if(all(direction), std::back_inserter(found), test, &Seen::packet);
  return found;
}

std::optional<Seen> Trace::await(Direction direction, const PacketTest& test, Duration span) {
  const std::vector<Seen>& seen = all(direction);
  std::size_t next = 0;
  const auto arrived = [&] {
    while (next < seen.size() && !test(seen[next].packet)) ++next;
    return next < seen.size();
  };
  if (!rig_.await(arrived, span)) return {};
  return seen[next];
}

}  // namespace rocelab
