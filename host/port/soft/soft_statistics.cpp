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
  static constexpr auto reversals = [] {
    std::array<std::uint16_t, 1U << place_bits> all{};
    for (unsigned index = 1; index < all.size(); ++index)
      all[index] = static_cast<std::uint16_t>(all[index / 2] / 2 | (index & 1) << (place_bits - 1));
    return all;
  }();
  requests_.resize(1U << place_bits);
  return requests_[(reversals[number_of(connection) % reversals.size()] ^ psn.value()) %
                   reversals.size()];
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
  Duration least = Duration::max();
  Duration most{};
  for (const auto& [stencil, word, connection, due, first_bit] : frames) {
    bytes += stencil->length();
    least = std::min(least, first_bit - due);
    most = std::max(most, first_bit - due);
    if (word >= Psn::modulus) [[unlikely]]
      place_of(connection, Psn(word)) = {connection, Psn(word), first_bit};
  }
  counters.sent += frames.size();
  counters.sent_bytes += bytes;

  // Most bursts are alike throughout.
  const std::size_t bucket = lateness_.bucket_of(most);
  if (bucket == lateness_.bucket_of(least) &&
      (least > lateness_allowed || most <= lateness_allowed)) {
    lateness_.add_to(bucket, frames.size());
    counters.late += most > lateness_allowed ? frames.size() : 0;
    return;
  }
  for (const Impression& frame : frames) {
    count_if(counters.late, frame.first_bit - frame.due > lateness_allowed);
    lateness_.add(frame.first_bit - frame.due);
  }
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
