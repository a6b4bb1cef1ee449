#pragma once

#include <algorithm>

#include "common/random.hpp"
#include "common/units.hpp"

namespace rocelab {

/// Adds seeded, uniform noise to delays. A default-constructed Jitter adds none.
class Jitter {
 public:
  Jitter() = default;
  Jitter(Duration amplitude, Random random) : amplitude_(amplitude), random_(random) {}

  /// `delay`, lengthened or shortened by up to the amplitude, and never below zero.
  Duration on(Duration delay) {
    if (amplitude_ == Duration::zero()) return delay;
    const Duration noise(random_.between(-amplitude_.count(), amplitude_.count()));
    return std::max(delay + noise, Duration::zero());
  }

 private:
  Duration amplitude_{};
  Random random_{0};
};

}  // namespace rocelab
