#pragma once

#include "common/random.hpp"
#include "wire/extension.hpp"

namespace rocelab::test {

inline Frame random_bytes(Random& random, std::size_t size) {
  Frame bytes(size);
  for (std::uint8_t& octet : bytes) octet = static_cast<std::uint8_t>(random.next());
  return bytes;
}

/// Of any opcode of a reliable connection, with random headers.
inline Packet random_packet(Random& random, std::uint16_t payload_bytes) {
  const std::int64_t opcode = random.between(0, 0x16);
  Packet packet{.opcode = static_cast<Opcode>(opcode < 0x15 ? opcode : opcode + 1),
                .destination_qp = Qpn{static_cast<std::uint32_t>(random.next() >> 40)},
                .psn = Psn(random.next()),
                .ack_request = random.between(0, 1) == 1,
                .traffic_class = static_cast<std::uint8_t>(random.next()),
                .payload_bytes = payload_bytes};
  read_extension(packet, random_bytes(random, Extension().size()));
  return packet;
}

}  // namespace rocelab::test
