#include "engine/soft/soft_statistics.hpp"

#include "wire/ethernet.hpp"

namespace rocelab {
namespace {

constexpr unsigned slot_bits = 12;

void count_if(std::uint64_t& counter, bool condition) { counter += condition ? 1 : 0; }

}  // namespace

bool is_well_formed(const Record& record) {
  return !record.bad_fcs && record.length >= ethernet::shortest &&
         record.length <= ethernet::longest;
}

/// Hashes a request into the table exactly as the RTL does, so that both engines lose the same
/// samples to collisions. The QP number's bits are reversed, so they vary the high bits of the
/// index while the PSN varies the low ones. With few connections, each can then have many requests
/// outstanding without a collision.
SoftStatistics::Request& SoftStatistics::slot_of(Qpn connection, Psn psn) {
  // `reversals[n]` is n with its `slot_bits` bits in reverse order.
  static constexpr auto reversals = [] {
    std::array<std::uint16_t, 1U << slot_bits> all{};
    for (unsigned index = 1; index < all.size(); ++index)
      all[index] = static_cast<std::uint16_t>(all[index / 2] / 2 | (index & 1) << (slot_bits - 1));
    return all;
  }();
  requests_.resize(1U << slot_bits);
  return requests_[(reversals[number_of(connection) % reversals.size()] ^ psn.value()) %
                   reversals.size()];
}

void SoftStatistics::count_sent(const Record& record, std::optional<Time> due) {
  if (record.withheld()) return;
  ++counters.sent;
  counters.sent_bytes += record.length;
  count_if(counters.late, record.late);
  count_if(counters.forwarded, record.forwarded);
  if (due) lateness.add(record.first_bit - *due);
  if (!record.packet || !record.connection) return;
  const Packet& packet = *record.packet;
  if (packet.kind() == PacketKind::request || (packet.is_data() && packet.ack_request)) {
    slot_of(*record.connection, packet.psn) = {*record.connection, packet.psn, record.first_bit};
  }
}

void SoftStatistics::count_sent(std::span<const PrebuiltFrame> frames) {
  std::uint64_t bytes = 0;
  Duration min_late = Duration::max();
  Duration max_late{};
  for (const auto& [frame_template, word, connection, due, first_bit] : frames) {
    bytes += frame_template->length();
    min_late = std::min(min_late, first_bit - due);
    max_late = std::max(max_late, first_bit - due);
    // AckReq is the only bit of the word above the PSN, so this selects the frames that have it.
    if (word >= Psn::modulus) [[unlikely]]
      slot_of(connection, Psn(word)) = {connection, Psn(word), first_bit};
  }
  counters.sent += frames.size();
  counters.sent_bytes += bytes;

  // Usually the whole burst falls in one bucket, and can be counted at once.
  const std::size_t bucket = lateness.bucket_of(max_late);
  if (bucket == lateness.bucket_of(min_late) &&
      (min_late > lateness_allowed || max_late <= lateness_allowed)) {
    lateness.add_to(bucket, frames.size());
    counters.late += max_late > lateness_allowed ? frames.size() : 0;
    return;
  }
  for (const PrebuiltFrame& frame : frames) {
    count_if(counters.late, frame.first_bit - frame.due > lateness_allowed);
    lateness.add(frame.first_bit - frame.due);
  }
}

void SoftStatistics::time_answer(Qpn connection, const Packet& answer, Time last_bit) {
  Request& request = slot_of(connection, answer.psn);
  if (request.first_bit && request.connection == connection && request.psn == answer.psn) {
    round_trips.add(last_bit - *request.first_bit);
    request.first_bit.reset();
  } else {
    ++counters.untimed;
  }
}

void SoftStatistics::count_received(const Record& record, bool is_pause) {
  if (record.copy) return;
  const bool intact = is_well_formed(record) && !record.bad_icrc;
  ++counters.received;
  counters.received_bytes += record.length;
  count_if(counters.runts, record.length < ethernet::shortest);
  count_if(counters.giants, record.length > ethernet::longest);
  count_if(counters.bad_fcs, record.bad_fcs);
  count_if(counters.bad_icrc, record.bad_icrc);
  count_if(counters.bad_payloads, record.bad_payload);
  count_if(counters.foreign, intact && !record.connection && !record.forwarded && !is_pause);
  count_if(counters.pauses, is_pause);
  count_if(counters.marked, intact && record.packet && record.packet->is_marked());
  if (!record.packet || !record.connection) return;

  const Packet& packet = *record.packet;
  const PacketKind kind = packet.kind();
  count_if(counters.acks, kind == PacketKind::ack);
  count_if(counters.naks, kind == PacketKind::nak);
  count_if(counters.cnps, kind == PacketKind::cnp);
  count_if(counters.duplicates, record.order == Order::duplicate);
  count_if(counters.ahead, record.order == Order::ahead);
  const bool continues_read =
      packet.opcode == Opcode::read_response_middle || packet.opcode == Opcode::read_response_last;
  if (kind == PacketKind::ack || (kind == PacketKind::response && !continues_read)) {
    time_answer(*record.connection, packet, record.last_bit);
  }
}

}  // namespace rocelab
