#include "wire/opcode.hpp"

#include <array>

namespace rocelab {
namespace {

/// The boolean fields of OpcodeInfo, as bits. `whole` is a message of a single packet.
enum Flag : std::uint8_t {
  none = 0,
  starts = 1,
  ends = 2,
  whole = starts | ends,
  deth = 4,
  reth = 8,
  atomic = 16,
  aeth = 32,
  original = 64,
  immediate = 128
};

constexpr OpcodeInfo describe(PacketKind kind, Verb verb, unsigned flags) {
  const auto has = [&](Flag flag) { return (flags & flag) != 0; };
  const auto bytes = [&](Flag flag, unsigned size) { return has(flag) ? size : 0; };
  // The size of each extended header. A CNP has 16 reserved bytes after its BTH.
  const unsigned extension = bytes(deth, 8) + bytes(reth, 16) + bytes(atomic, 28) + bytes(aeth, 4) +
                             bytes(original, 8) + bytes(immediate, 4) +
                             (kind == PacketKind::cnp ? 16 : 0);
  return {.kind = kind,
          .verb = verb,
          .starts_message = has(starts),
          .ends_message = has(ends),
          .deth = has(deth),
          .reth = has(reth),
          .atomic = has(atomic),
          .aeth = has(aeth),
          .original = has(original),
          .immediate = has(immediate),
          .extension_bytes = static_cast<std::uint8_t>(extension)};
}

constexpr std::array<OpcodeInfo, 256> make_table() {
  std::array<OpcodeInfo, 256> table;
  table.fill(describe(PacketKind::other, Verb::acknowledge, none));
  const auto row = [&](Opcode opcode, PacketKind kind, Verb verb, unsigned flags) {
    table[static_cast<std::size_t>(opcode)] = describe(kind, verb, flags);
  };
  using enum Opcode;
  constexpr PacketKind data = PacketKind::data;
  constexpr PacketKind request = PacketKind::request;
  constexpr PacketKind response = PacketKind::response;
  row(send_first, data, Verb::send, starts);
  row(send_middle, data, Verb::send, none);
  row(send_last, data, Verb::send, ends);
  row(send_last_immediate, data, Verb::send_immediate, ends | immediate);
  row(send_only, data, Verb::send, whole);
  row(send_only_immediate, data, Verb::send_immediate, whole | immediate);
  row(write_first, data, Verb::write, starts | reth);
  row(write_middle, data, Verb::write, none);
  row(write_last, data, Verb::write, ends);
  row(write_last_immediate, data, Verb::write_immediate, ends | immediate);
  row(write_only, data, Verb::write, whole | reth);
  row(write_only_immediate, data, Verb::write_immediate, whole | reth | immediate);
  for (std::size_t code = 0; code < static_cast<std::size_t>(read_request); ++code)
    table[code | static_cast<std::size_t>(Service::uc)] = table[code];
  row(read_request, request, Verb::read, whole | reth);
  row(read_response_first, response, Verb::read_response, aeth);
  row(read_response_middle, response, Verb::read_response, none);
  row(read_response_last, response, Verb::read_response, aeth);
  row(read_response_only, response, Verb::read_response, aeth);
  row(acknowledge, PacketKind::ack, Verb::acknowledge, aeth);
  row(atomic_acknowledge, response, Verb::atomic_acknowledge, aeth | original);
  row(compare_swap, request, Verb::compare_swap, whole | atomic);
  row(fetch_add, request, Verb::fetch_add, whole | atomic);
  row(send_last_invalidate, data, Verb::send_invalidate, ends | immediate);
  row(send_only_invalidate, data, Verb::send_invalidate, whole | immediate);
  row(datagram, data, Verb::send, whole | deth);
  row(datagram_immediate, data, Verb::send_immediate, whole | deth | immediate);
  row(cnp, PacketKind::cnp, Verb::acknowledge, none);
  return table;
}

constexpr std::array<OpcodeInfo, 256> opcodes = make_table();

}  // namespace

const OpcodeInfo& info(Opcode opcode) { return opcodes[static_cast<std::size_t>(opcode)]; }

Opcode opcode_of(Verb verb, bool first, bool last, Service service) {
  using enum Opcode;
  // One row for each Verb. The columns are a message's middle, last, first and only packet.
  static constexpr std::array<std::array<Opcode, 4>, 11> by_verb{{
      {write_middle, write_last, write_first, write_only},
      {send_middle, send_last, send_first, send_only},
      {read_request, read_request, read_request, read_request},
      {write_middle, write_last_immediate, write_first, write_only_immediate},
      {send_middle, send_last_immediate, send_first, send_only_immediate},
      {send_middle, send_last_invalidate, send_first, send_only_invalidate},
      {fetch_add, fetch_add, fetch_add, fetch_add},
      {compare_swap, compare_swap, compare_swap, compare_swap},
      {acknowledge, acknowledge, acknowledge, acknowledge},
      {atomic_acknowledge, atomic_acknowledge, atomic_acknowledge, atomic_acknowledge},
      {read_response_middle, read_response_last, read_response_first, read_response_only},
  }};
  const Opcode reliable = by_verb[static_cast<std::size_t>(verb)][(first ? 2 : 0) + (last ? 1 : 0)];
  return static_cast<Opcode>(static_cast<unsigned>(reliable) | static_cast<unsigned>(service));
}

}  // namespace rocelab
