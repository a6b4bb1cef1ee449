#pragma once

#include "testbed/testbed.hpp"

namespace rocelab {

/// A WRITE that a responder must refuse.
enum class BadRequest : std::uint8_t {
  /// The R_Key is not that of the buffer.
  key,
  /// The payload is longer than the RETH says.
  length,
  /// A Middle packet without a preceding First packet.
  opcode,
};

/// The response that InfiniBand requires, in the format of `answer_to`.
std::string required_answer(BadRequest request);

/// Sends a valid WRITE on a new QP, followed by the bad one. Returns the response as text, such as
/// "NAK 0x62", "ACK" or "no answer". Throws Wedged if the valid WRITE is not acknowledged.
std::string answer_to(BadRequest request, Rig& receiver);

}  // namespace rocelab
