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

struct OpcodeInfo {
  /// Of a reliable connection, or a CNP. Nothing else below is set otherwise.
  bool connected = false;
  /// A packet of a SEND or a WRITE: it takes one PSN, and an ACK answers it.
  bool data = false;
  bool ends_message = false;
  /// Which header, if either, follows the BTH directly.
  bool reth = false;
  bool aeth = false;
  /// All that lies between the BTH and the payload.
  std::uint8_t extension_bytes = 0;
};

const OpcodeInfo& info(Opcode opcode);

enum class Verb : std::uint8_t { write, send };

/// The opcode of one packet of a message.
Opcode opcode_of(Verb verb, bool first, bool last);

}  // namespace rocelab
