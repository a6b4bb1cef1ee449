#pragma once

#include <cstddef>
#include <cstdint>

namespace rocelab {

/// The BTH's first byte. It may hold any value; those of reliable connections have names.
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
  cnp = 0x81,
};

/// What a reliable connection's packet is for. `nak` covers every acknowledgement that is not an
/// ACK.
enum class PacketKind : std::uint8_t {
  /// Of a SEND or a WRITE: it takes one PSN, and an ACK answers it.
  data,
  ack,
  nak,
  cnp,
  /// A READ or an atomic, and the answer to one.
  request,
  response,
  other,
};

struct OpcodeInfo {
  /// An acknowledgement counts as `ack` here; only its syndrome tells.
  PacketKind kind = PacketKind::other;
  /// Of a request.
  bool ends_message = false;
  /// The headers that follow the BTH, in their order. A key to invalidate counts as immediate data.
  bool reth = false;
  bool atomic = false;
  bool aeth = false;
  bool original = false;
  bool immediate = false;
  /// All that lies between the BTH and the payload.
  std::uint8_t extension_bytes = 0;
};

const OpcodeInfo& info(Opcode opcode);

enum class Verb : std::uint8_t {
  write,
  send,
  read,
  write_immediate,
  send_immediate,
  send_invalidate,
  fetch_add,
  compare_swap,
};

/// The opcode of one packet of a message.
Opcode opcode_of(Verb verb, bool first, bool last);
Opcode read_response_opcode(bool first, bool last);

}  // namespace rocelab
