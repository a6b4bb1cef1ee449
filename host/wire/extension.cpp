#include "wire/extension.hpp"

namespace rocelab {
namespace {

/// Calls `visit(field, size)` for each field of the packet's headers, in their order on the wire.
template <typename AnyPacket, typename Visit>
void for_each_field(AnyPacket& packet, Visit visit) {
  const OpcodeInfo& headers = info(packet.opcode);
  if (headers.deth) {
    visit(packet.deth.qkey, 4);
    visit(packet.deth.source_qp, 4);
  }
  if (headers.reth) {
    visit(packet.reth.address, 8);
    visit(packet.reth.rkey, 4);
    visit(packet.reth.length, 4);
  }
  if (headers.atomic) {
    visit(packet.atomic.address, 8);
    visit(packet.atomic.rkey, 4);
    visit(packet.atomic.swap_or_add, 8);
    visit(packet.atomic.compare, 8);
  }
  if (headers.aeth) {
    visit(packet.aeth.syndrome, 1);
    visit(packet.aeth.msn, 3);
  }
  if (headers.original) visit(packet.original, 8);
  if (headers.immediate) visit(packet.immediate, 4);
}

}  // namespace

Extension extension_of(const Packet& packet) {
  Extension extension{};
  std::size_t at = 0;
  for_each_field(packet, [&](std::uint64_t value, std::size_t size) {
    put_big_endian(std::span(extension).subspan(at, size), value);
    at += size;
  });
  return extension;
}

void read_extension(Packet& packet, Octets extension) {
  for_each_field(packet, [&]<typename Number>(Number& value, std::size_t size) {
    value = static_cast<Number>(big_endian(extension.first(size)));
    extension = extension.subspan(size);
  });
}

}  // namespace rocelab
