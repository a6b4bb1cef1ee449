#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <concepts>
#include <cstdint>

#include "layout.hpp"
#include "wire/octets.hpp"
#include "wire/packet.hpp"

namespace rocelab {

/// One 512-bit word of a ring, as it lies in memory.
class Word {
 public:
  static constexpr std::size_t size = 64;

  /// Takes the first 64 octets, padding with zeros if there are fewer.
  static Word of(Octets octets) {
    std::array<std::uint8_t, size> padded{};
    std::copy_n(octets.begin(), std::min(size, octets.size()), padded.begin());
    return std::bit_cast<Word>(padded);
  }

  constexpr std::uint64_t get(layout::Field field) const {
    const unsigned lane = field.offset / 64;
    const unsigned shift = field.offset % 64;
    std::uint64_t value = lanes_[lane] >> shift;
    if (shift + field.width > 64) value |= lanes_[lane + 1] << (64 - shift);
    return value & mask(field);
  }
  constexpr bool has(layout::Field field) const { return get(field) != 0; }

  /// Stores the low bits of `value` in a field that must still be zero. The only enumerations that
  /// it accepts are Mac, Qpn and Opcode, whose values are those on the wire. Convert any other to
  /// the design's code first, as `code_of` in codec.cpp does.
  template <typename Value>
    requires std::integral<Value> || std::same_as<Value, Mac> || std::same_as<Value, Qpn> ||
             std::same_as<Value, Opcode>
  constexpr Word& set(layout::Field field, Value value) {
    const std::uint64_t bits = static_cast<std::uint64_t>(value) & mask(field);
    const unsigned lane = field.offset / 64;
    const unsigned shift = field.offset % 64;
    lanes_[lane] |= bits << shift;
    if (shift + field.width > 64) lanes_[lane + 1] |= bits >> (64 - shift);
    return *this;
  }

  constexpr Word upper_half() const {
    Word half;
    std::copy(lanes_.begin() + 4, lanes_.end(), half.lanes_.begin());
    return half;
  }

  friend constexpr bool operator==(const Word&, const Word&) = default;

 private:
  static_assert(std::endian::native == std::endian::little);

  static constexpr std::uint64_t mask(layout::Field field) {
    return ~std::uint64_t{0} >> (64 - field.width);
  }

  /// The bits in groups of 64, least significant first.
  std::array<std::uint64_t, size / 8> lanes_{};
};

}  // namespace rocelab
