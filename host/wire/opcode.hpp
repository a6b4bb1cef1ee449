#pragma once

#include <cstddef>
#include <cstdint>

namespace rocelab {

/// The BTH's first byte. It may hold any value; an unreliable connection's are the first twelve,
/// with its Service's bits set.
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

/// Reliable and unreliable connections, and datagrams. Each has these bits in its opcodes.
enum class Service : std::uint8_t { rc = 0, uc = 0x20, ud = 0x60 };

constexpr Service service_of(Opcode opcode) {
  return static_cast<Service>(static_cast<unsigned>(opcode) & 0xe0);
}

/// What a packet is for. `nak` covers every acknowledgement that is not an
/// ACK.
enum class PacketKind : std::uint8_t {
  /// Of a SEND or a WRITE: it takes one PSN, and on a reliable connection an ACK answers it.
  data,
  ack,
  nak,
  cnp,
  /// A READ or an atomic, and the answer to one.
  request,
  response,
  other,
};

enum class Verb : std::uint8_t {
  write,
  send,
  read,
  write_immediate,
  send_immediate,
  send_invalidate,
  fetch_add,
  compare_swap,
  /// What a responder sends.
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
/// Whether only a response completes it, and no ACK does.
constexpr bool needs_response(Verb verb) { return verb == Verb::read || is_atomic(verb); }

/// Whether the service has this verb.
constexpr bool offers(Service service, Verb verb) {
  const bool plain_send = verb == Verb::send || verb == Verb::send_immediate;
  return service == Service::rc || plain_send || (service == Service::uc && is_write(verb));
}

struct OpcodeInfo {
  /// An acknowledgement counts as `ack` here; only its syndrome tells.
  PacketKind kind = PacketKind::other;
  /// Of a request. Only a message's last packet shows whether it has immediate data.
  Verb verb = Verb::acknowledge;
  bool starts_message = false;
  bool ends_message = false;
  /// The headers that follow the BTH, in their order. A key to invalidate counts as immediate data.
  bool deth = false;
  bool reth = false;
  bool atomic = false;
  bool aeth = false;
  bool original = false;
  bool immediate = false;
  /// All that lies between the BTH and the payload.
  std::uint8_t extension_bytes = 0;
};

const OpcodeInfo& info(Opcode opcode);

/// The opcode of one packet of a message.
Opcode opcode_of(Verb verb, bool first, bool last, Service service = Service::rc);

}  // namespace rocelab
