#include "port/soft/soft_statistics.hpp"

#include "wire/ethernet.hpp"

namespace rocelab {
namespace {

constexpr unsigned place_bits = 12;

void count_if(std::uint64_t& counter, bool condition) { counter += condition ? 1 : 0; }

}  // namespace

bool is_sound(const Record& record) {
  return !record.bad_fcs && record.length >= ethernet::shortest &&
         record.length <= ethernet::longest;
}

/// As in the RTL, so that both leave the same answers untimed. Connections differ in the high bits
/// of a place and PSNs in the low, so few connections get long runs.
SoftStatistics::Request& SoftStatistics::place_of(Qpn connection, Psn psn) {
  std::uint32_t reversed = 0;
  for (unsigned bit = 0; bit < place_bits; ++bit)
    reversed = (reversed << 1) | ((number_of(connection) >> bit) & 1);
  requests_.resize(1U << place_bits);
  return requests_[(reversed ^ psn.value()) % requests_.size()];
}

void SoftStatistics::count_sent(const Record& record, std::optional<Time> due) {
  if (record.withheld()) return;
  ++counters.sent;
  counters.sent_bytes += record.length;
  count_if(counters.late, record.late);
  count_if(counters.forwarded, record.forwarded);
  if (due) lateness_.add(record.first_bit - *due);
  if (!record.packet || !record.connection) return;
  const Packet& packet = *record.packet;
  if (packet.kind() == PacketKind::request || (packet.is_data() && packet.ack_request)) {
    place_of(*record.connection, packet.psn) = {*record.connection, packet.psn, record.first_bit};
  }
}

void SoftStatistics::count_sent(std::span<const Impression> frames) {
  std::uint64_t bytes = 0;
  std::uint64_t late = 0;
  for (const auto& [stencil, word, connection, due, first_bit] : frames) {
    bytes += stencil->length();
    count_if(late, first_bit - due > lateness_allowed);
    lateness_.add(first_bit - due);
    if (word >= Psn::modulus) [[unlikely]]
      place_of(connection, Psn(word)) = {connection, Psn(word), first_bit};
  }
  counters.sent += frames.size();
  counters.sent_bytes += bytes;
  counters.late += late;
}

void SoftStatistics::time_answer(Qpn connection, const Packet& answer, Time last_bit) {
  Request& request = place_of(connection, answer.psn);
  if (request.first_bit && request.connection == connection && request.psn == answer.psn) {
    round_trips_.add(last_bit - *request.first_bit);
    request.first_bit.reset();
  } else {
    ++counters.untimed;
  }
}

void SoftStatistics::count_received(const Record& record, bool pause) {
  if (record.copy) return;
  const bool intact = is_sound(record) && !record.bad_icrc;
  ++counters.received;
  counters.received_bytes += record.length;
  count_if(counters.runts, record.length < ethernet::shortest);
  count_if(counters.giants, record.length > ethernet::longest);
  count_if(counters.bad_fcs, record.bad_fcs);
  count_if(counters.bad_icrc, record.bad_icrc);
  count_if(counters.bad_payloads, record.bad_payload);
  count_if(counters.foreign, intact && !record.connection && !record.forwarded && !pause);
  count_if(counters.pauses, pause);
  count_if(counters.marked, intact && record.packet && record.packet->is_marked());
  if (!record.packet || !record.connection) return;

  const Packet& packet = *record.packet;
  const PacketKind kind = packet.kind();
  count_if(counters.acks, kind == PacketKind::ack);
  count_if(counters.naks, kind == PacketKind::nak);
  count_if(counters.cnps, kind == PacketKind::cnp);
  count_if(counters.duplicates, record.order == Order::duplicate);
  count_if(counters.ahead, record.order == Order::ahead);
  const bool follows_on =
      packet.opcode == Opcode::read_response_middle || packet.opcode == Opcode::read_response_last;
  if (kind == PacketKind::ack || (kind == PacketKind::response && !follows_on)) {
    time_answer(*record.connection, packet, record.last_bit);
  }
}

}  // namespace rocelab
