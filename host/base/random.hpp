#pragma once

#include <cstdint>

namespace rocelab {

/// SplitMix64. The standard distributions differ between libraries, and a seed must give the same
/// run everywhere.
class Random {
 public:
  explicit constexpr Random(std::uint64_t seed) : state_(seed) {}

  constexpr std::uint64_t next() {
    std::uint64_t bits = state_ += 0x9e3779b97f4a7c15;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
    return bits ^ (bits >> 31);
  }

  /// Uniform over [low, high], for spans far below 2^64.
  constexpr std::int64_t between(std::int64_t low, std::int64_t high) {
    return low + static_cast<std::int64_t>(next() % static_cast<std::uint64_t>(high - low + 1));
  }

  /// Above 0 and below 1.
  constexpr double uniform() { return (static_cast<double>(next() >> 11) + 0.5) / 0x1p53; }

  /// A generator whose draws do not disturb this one's.
  constexpr Random fork() { return Random(next()); }

 private:
  std::uint64_t state_;
};

}  // namespace rocelab
