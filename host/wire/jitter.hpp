#pragma once

#include <algorithm>
#include <array>

#include "common/random.hpp"
#include "common/units.hpp"

namespace rocelab {

/// The delays of a simulated device that can each have a spread of their own.
enum class Delay : std::uint8_t {
  ack,
  nak,
  cnp,
  pause_reaction,
  nak_reaction,
  read_gap_reaction,
  cnp_reaction,
  forwarding,
  other
};

/// By how much each delay varies, in either direction.
class DelaySpreads {
 public:
  Duration& operator[](Delay delay) { return spreads_.at(static_cast<std::size_t>(delay)); }
  Duration operator[](Delay delay) const { return spreads_.at(static_cast<std::size_t>(delay)); }

 private:
  std::array<Duration, static_cast<std::size_t>(Delay::other) + 1> spreads_{};
};

/// Adds seeded, uniform noise to delays. A default-constructed Jitter adds none.
class Jitter {
 public:
  Jitter() = default;
  /// Every delay varies by `amplitude`, or by its own spread if that is larger.
  Jitter(Duration amplitude, const DelaySpreads& spreads, Random random)
      : amplitude_(amplitude), spreads_(spreads), random_(random) {}

  /// `delay`, lengthened or shortened at random, and never below zero.
  Duration on(Duration delay, Delay kind = Delay::other) {
    const Duration amplitude = std::max(amplitude_, spreads_[kind]);
    if (amplitude == Duration::zero()) return delay;
    const Duration noise(random_.between(-amplitude.count(), amplitude.count()));
    return std::max(delay + noise, Duration::zero());
  }

 private:
  Duration amplitude_{};
  DelaySpreads spreads_;
  Random random_{0};
};

}  // namespace rocelab
