#pragma once

#include <algorithm>

#include "base/random.hpp"
#include "wire/units.hpp"

namespace rocelab {

/// Seeded uniform noise on delays. By default there is none.
class Jitter {
 public:
  Jitter() = default;
  Jitter(Duration either_way, Random random) : either_way_(either_way), random_(random) {}

  /// `delay` with noise added, and never below zero.
  Duration on(Duration delay) {
    if (either_way_ == Duration::zero()) return delay;
    const Duration noise(random_.between(-either_way_.count(), either_way_.count()));
    return std::max(delay + noise, Duration::zero());
  }

 private:
  Duration either_way_{};
  Random random_{0};
};

}  // namespace rocelab
