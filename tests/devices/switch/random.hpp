#pragma once

#include <cstdint>
#include <random>

namespace independent_switch {

/// Random numbers that are the same with every standard library, which its distributions are not.
class Random {
 public:
  explicit Random(std::uint64_t seed) : engine_(seed) {}

  bool chance(double probability) {
    return probability > 0 && static_cast<double>(engine_() >> 11) * 0x1p-53 < probability;
  }

  /// From 0 to `most`, both included.
  std::uint64_t up_to(std::uint64_t most) { return most == 0 ? 0 : engine_() % (most + 1); }

 private:
  std::mt19937_64 engine_;
};

}  // namespace independent_switch
