#include "port/rule.hpp"

namespace rocelab {

std::optional<PacketKind> kind_of(const Packet& packet) {
  if (packet.is_data()) return PacketKind::data;
  if (packet.is_cnp()) return PacketKind::cnp;
  if (packet.opcode != Opcode::acknowledge) return {};
  return packet.is_ack() ? PacketKind::ack : PacketKind::nak;
}

bool RuleCounter::fires_on(Direction direction, Qpn connection, const Packet& packet) {
  const bool matches = left_ > 0 && direction == rule_.direction && kind_of(packet) == rule_.kind &&
                       rule_.connection.value_or(connection) == connection &&
                       rule_.psn.value_or(packet.psn) == packet.psn;
  if (!matches || --left_ > 0) return false;
  if (rule_.repeats) left_ = rule_.nth;
  return true;
}

}  // namespace rocelab
