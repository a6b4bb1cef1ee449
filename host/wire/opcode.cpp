#include "wire/opcode.hpp"

#include <array>

namespace rocelab {
namespace {

enum Flag : std::uint8_t {
  none = 0,
  ends = 1,
  reth = 2,
  atomic = 4,
  aeth = 8,
  original = 16,
  immediate = 32
};

constexpr OpcodeInfo describe(PacketKind kind, unsigned flags) {
  const auto has = [&](Flag flag) { return (flags & flag) != 0; };
  const auto bytes = [&](Flag flag, unsigned size) { return has(flag) ? size : 0; };
  const unsigned extension = bytes(reth, 16) + bytes(atomic, 28) + bytes(aeth, 4) +
                             bytes(original, 8) + bytes(immediate, 4) +
                             (kind == PacketKind::cnp ? 16 : 0);
  return {kind,      has(ends),     has(reth),      has(atomic),
          has(aeth), has(original), has(immediate), static_cast<std::uint8_t>(extension)};
}

constexpr std::array<OpcodeInfo, 256> make_table() {
  std::array<OpcodeInfo, 256> table;
  table.fill(describe(PacketKind::other, none));
  const auto row = [&](Opcode opcode, PacketKind kind, unsigned flags) {
    table[static_cast<std::size_t>(opcode)] = describe(kind, flags);
  };
  using enum Opcode;
  constexpr PacketKind data = PacketKind::data;
  constexpr PacketKind request = PacketKind::request;
  constexpr PacketKind response = PacketKind::response;
  row(send_first, data, none);
  row(send_middle, data, none);
  row(send_last, data, ends);
  row(send_last_immediate, data, ends | immediate);
  row(send_only, data, ends);
  row(send_only_immediate, data, ends | immediate);
  row(write_first, data, reth);
  row(write_middle, data, none);
  row(write_last, data, ends);
  row(write_last_immediate, data, ends | immediate);
  row(write_only, data, ends | reth);
  row(write_only_immediate, data, ends | reth | immediate);
  row(read_request, request, ends | reth);
  row(read_response_first, response, aeth);
  row(read_response_middle, response, none);
  row(read_response_last, response, aeth);
  row(read_response_only, response, aeth);
  row(acknowledge, PacketKind::ack, aeth);
  row(atomic_acknowledge, response, aeth | original);
  row(compare_swap, request, ends | atomic);
  row(fetch_add, request, ends | atomic);
  row(send_last_invalidate, data, ends | immediate);
  row(send_only_invalidate, data, ends | immediate);
  row(cnp, PacketKind::cnp, none);
  return table;
}

constexpr std::array<OpcodeInfo, 256> opcodes = make_table();

/// Middle, last, first and only.
using Segments = std::array<Opcode, 4>;

constexpr Opcode segment(const Segments& segments, bool first, bool last) {
  return segments[(first ? 2 : 0) + (last ? 1 : 0)];
}

}  // namespace

const OpcodeInfo& info(Opcode opcode) { return opcodes[static_cast<std::size_t>(opcode)]; }

Opcode opcode_of(Verb verb, bool first, bool last) {
  using enum Opcode;
  static constexpr std::array<Segments, 8> by_verb{{
      {write_middle, write_last, write_first, write_only},
      {send_middle, send_last, send_first, send_only},
      {read_request, read_request, read_request, read_request},
      {write_middle, write_last_immediate, write_first, write_only_immediate},
      {send_middle, send_last_immediate, send_first, send_only_immediate},
      {send_middle, send_last_invalidate, send_first, send_only_invalidate},
      {fetch_add, fetch_add, fetch_add, fetch_add},
      {compare_swap, compare_swap, compare_swap, compare_swap},
  }};
  return segment(by_verb[static_cast<std::size_t>(verb)], first, last);
}

Opcode read_response_opcode(bool first, bool last) {
  using enum Opcode;
  return segment(
      {read_response_middle, read_response_last, read_response_first, read_response_only}, first,
      last);
}

}  // namespace rocelab
