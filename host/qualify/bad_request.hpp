#pragma once

#include "connect/testbed.hpp"

namespace rocelab {

/// A WRITE that a responder must refuse.
enum class BadRequest : std::uint8_t {
  /// Its R_Key is not the buffer's.
  key,
  /// It carries more bytes than its header says.
  length,
  /// It is a middle packet, and no message has begun.
  opcode,
};

/// As InfiniBand prescribes, in the words of `answer_to`.
std::string right_answer(BadRequest request);

/// Sends a sound WRITE on a fresh QP, and then the bad one. Gives "NAK 0x62", "ACK", "no answer" or
/// the like. Throws Wedged if the sound one is not acknowledged.
std::string answer_to(BadRequest request, Rig& receiver);

}  // namespace rocelab
