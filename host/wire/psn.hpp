#pragma once

#include <cstdint>

namespace rocelab {

/// A 24-bit packet sequence number. It wraps, so it has a distance and no order.
class Psn {
 public:
  static constexpr std::uint32_t modulus = 1U << 24;

  constexpr Psn() = default;
  explicit constexpr Psn(std::uint64_t value)
      : value_(static_cast<std::uint32_t>(value % modulus)) {}

  constexpr std::uint32_t value() const { return value_; }

  /// How far this lies ahead of `other`, from -2^23 to 2^23 - 1.
  constexpr std::int32_t distance_from(Psn other) const {
    return static_cast<std::int32_t>((value_ - other.value_) << 8) >> 8;
  }

  friend constexpr Psn operator+(Psn psn, std::uint64_t count) { return Psn(psn.value_ + count); }
  friend constexpr Psn operator-(Psn psn, std::uint64_t count) { return Psn(psn.value_ - count); }
  friend constexpr bool operator==(Psn, Psn) = default;

 private:
  std::uint32_t value_ = 0;
};

/// A 24-bit queue pair number.
enum class Qpn : std::uint32_t {};

constexpr std::uint32_t number_of(Qpn qp) { return static_cast<std::uint32_t>(qp); }

}  // namespace rocelab
