#pragma once

#include <array>
#include <bit>
#include <cstdint>

#include "layout.hpp"
#include "wire/units.hpp"

namespace rocelab {

/// One 512-bit word of a ring, as it lies in memory.
class Word {
 public:
  static constexpr std::size_t size = 64;

  constexpr std::uint64_t get(layout::Field field) const {
    const unsigned lane = field.offset / 64;
    const unsigned shift = field.offset % 64;
    std::uint64_t value = lanes_[lane] >> shift;
    if (shift + field.width > 64) value |= lanes_[lane + 1] << (64 - shift);
    return value & mask(field);
  }

  /// Keeps the value's low bits. The field must still be zero.
  template <typename Value>
  constexpr Word& set(layout::Field field, Value value) {
    const std::uint64_t bits = static_cast<std::uint64_t>(value) & mask(field);
    const unsigned lane = field.offset / 64;
    const unsigned shift = field.offset % 64;
    lanes_[lane] |= bits << shift;
    if (shift + field.width > 64) lanes_[lane + 1] |= bits >> (64 - shift);
    return *this;
  }

 private:
  static_assert(std::endian::native == std::endian::little);

  static constexpr std::uint64_t mask(layout::Field field) {
    return ~std::uint64_t{0} >> (64 - field.width);
  }

  std::array<std::uint64_t, size / 8> lanes_{};
};

}  // namespace rocelab
