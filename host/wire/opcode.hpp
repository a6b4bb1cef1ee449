#pragma once

#include <cstdint>

namespace rocelab {

/// The BTH's opcode. A received frame may hold any value. The UC opcodes are the first twelve here,
/// ORed with Service::uc.
enum class Opcode : std::uint8_t {
  send_first = 0x00,
  send_middle,
  send_last,
  send_last_immediate,
  send_only,
  send_only_immediate,
  write_first,
  write_middle,
  write_last,
  write_last_immediate,
  write_only,
  write_only_immediate,
  read_request,
  read_response_first,
  read_response_middle,
  read_response_last,
  read_response_only,
  acknowledge,
  atomic_acknowledge,
  compare_swap,
  fetch_add,
  send_last_invalidate = 0x16,
  send_only_invalidate,
  datagram = 0x64,
  datagram_immediate,
  cnp = 0x81,
};

/// The transport service: reliable connection, unreliable connection or unreliable datagram. Each
/// value is the top three bits of that service's opcodes.
enum class Service : std::uint8_t { rc = 0, uc = 0x20, ud = 0x60 };

constexpr Service service_of(Opcode opcode) {
  return static_cast<Service>(static_cast<unsigned>(opcode) & 0xe0);
}

/// A coarse class of packet. `nak` covers every acknowledgement that is not an ACK.
enum class PacketKind : std::uint8_t {
  /// A packet of a SEND or a WRITE. It takes one PSN, and under RC an ACK answers it.
  data,
  ack,
  nak,
  cnp,
  /// A READ or atomic request.
  request,
  /// A READ response or an atomic acknowledgement.
  response,
  other,
};

/// `name_of` and `opcode_of` have tables in the order of these values.
enum class Verb : std::uint8_t {
  write,
  send,
  read,
  write_immediate,
  send_immediate,
  send_invalidate,
  fetch_add,
  compare_swap,
  /// The remaining values are what a responder sends.
  acknowledge,
  atomic_acknowledge,
  read_response,
};

constexpr bool is_write(Verb verb) { return verb == Verb::write || verb == Verb::write_immediate; }
constexpr bool is_send(Verb verb) {
  return verb == Verb::send || verb == Verb::send_immediate || verb == Verb::send_invalidate;
}
constexpr bool is_atomic(Verb verb) {
  return verb == Verb::fetch_add || verb == Verb::compare_swap;
}
/// Whether the verb is completed by a response packet, and not by an ACK.
constexpr bool needs_response(Verb verb) { return verb == Verb::read || is_atomic(verb); }

/// Whether the service has this verb.
constexpr bool offers(Service service, Verb verb) {
  const bool plain_send = verb == Verb::send || verb == Verb::send_immediate;
  return service == Service::rc || plain_send || (service == Service::uc && is_write(verb));
}

/// One row of the opcode table.
struct OpcodeInfo {
  /// Every acknowledgement is `ack` here, because only the AETH syndrome tells ACKs from NAKs.
  PacketKind kind = PacketKind::other;
  /// Only a message's last packet shows immediate data; earlier packets have the plain verb.
  Verb verb = Verb::acknowledge;
  bool starts_message = false;
  bool ends_message = false;
  /// The extended headers that follow the BTH, in wire order. `original` is the AtomicAckETH, and
  /// `immediate` is either the ImmDt or the IETH.
  bool deth = false;
  bool reth = false;
  bool atomic = false;
  bool aeth = false;
  bool original = false;
  bool immediate = false;
  /// The number of bytes between the BTH and the payload.
  std::uint8_t extension_bytes = 0;
};

const OpcodeInfo& info(Opcode opcode);

/// The opcode of one packet of a message.
Opcode opcode_of(Verb verb, bool first, bool last, Service service = Service::rc);

}  // namespace rocelab
