#pragma once

#include <cstdint>

namespace rocelab {

/// A SplitMix64 pseudo-random generator. It replaces the standard distributions, which differ
/// between C++ libraries, because a seed must give the same run everywhere.
class Random {
 public:
  explicit constexpr Random(std::uint64_t seed) : state_(seed) {}

  constexpr std::uint64_t next() {
    std::uint64_t bits = state_ += 0x9e3779b97f4a7c15;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
    return bits ^ (bits >> 31);
  }

  /// Uniform over [low, high]. The modulo bias is negligible while the span is far below 2^64.
  constexpr std::int64_t between(std::int64_t low, std::int64_t high) {
    return low + static_cast<std::int64_t>(next() % static_cast<std::uint64_t>(high - low + 1));
  }

  /// Uniform over the open interval (0, 1). It takes 53 random bits, the precision of a double.
  constexpr double uniform() { return (static_cast<double>(next() >> 11) + 0.5) / 0x1p53; }

  /// Returns an independent generator, seeded from this one.
  constexpr Random fork() { return Random(next()); }

 private:
  std::uint64_t state_;
};

}  // namespace rocelab
