#include "wire/opcode.hpp"

#include <array>

namespace rocelab {
namespace {

enum Flag : std::uint8_t { none = 0, data = 1, ends = 2, reth = 4, aeth = 8 };

constexpr std::array<OpcodeInfo, 256> make_table() {
  std::array<OpcodeInfo, 256> table{};
  const auto row = [&](Opcode opcode, unsigned flags, std::uint8_t extension_bytes) {
    table[static_cast<std::size_t>(opcode)] = {.connected = true,
                                               .data = (flags & data) != 0,
                                               .ends_message = (flags & ends) != 0,
                                               .reth = (flags & reth) != 0,
                                               .aeth = (flags & aeth) != 0,
                                               .extension_bytes = extension_bytes};
  };
  using enum Opcode;
  row(send_first, data, 0);
  row(send_middle, data, 0);
  row(send_last, data | ends, 0);
  row(send_last_immediate, data | ends, 4);
  row(send_only, data | ends, 0);
  row(send_only_immediate, data | ends, 4);
  row(write_first, data | reth, 16);
  row(write_middle, data, 0);
  row(write_last, data | ends, 0);
  row(write_last_immediate, data | ends, 4);
  row(write_only, data | ends | reth, 16);
  row(write_only_immediate, data | ends | reth, 20);
  row(read_request, reth, 16);
  row(read_response_first, aeth, 4);
  row(read_response_middle, none, 0);
  row(read_response_last, aeth, 4);
  row(read_response_only, aeth, 4);
  row(acknowledge, aeth, 4);
  row(atomic_acknowledge, aeth, 12);
  row(compare_swap, none, 28);
  row(fetch_add, none, 28);
  row(send_last_invalidate, data | ends, 4);
  row(send_only_invalidate, data | ends, 4);
  row(cnp, none, 16);
  return table;
}

constexpr std::array<OpcodeInfo, 256> opcodes = make_table();

}  // namespace

const OpcodeInfo& info(Opcode opcode) { return opcodes[static_cast<std::size_t>(opcode)]; }

Opcode opcode_of(Verb verb, bool first, bool last) {
  using enum Opcode;
  constexpr std::array<std::array<Opcode, 4>, 2> by_verb{{
      {write_middle, write_last, write_first, write_only},
      {send_middle, send_last, send_first, send_only},
  }};
  return by_verb[static_cast<std::size_t>(verb)][(first ? 2 : 0) + (last ? 1 : 0)];
}

}  // namespace rocelab
