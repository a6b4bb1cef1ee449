#pragma once

#include <functional>

#include "wire/units.hpp"

namespace rocelab {

/// What a polling core tells the time by.
class CoreClock {
 public:
  virtual ~CoreClock() = default;
  virtual Time now() const = 0;
};

/// The processor's time-stamp counter, from zero. DPDK's figure for its rate can be 0.15% out, so
/// that is measured against CLOCK_MONOTONIC_RAW, once in a process.
class TscClock final : public CoreClock {
 public:
  TscClock();
  Time now() const override;

 private:
  /// Picoseconds for each tick, with 32 binary places.
  std::uint64_t period_;
  std::uint64_t origin_;
};

/// Relates a NIC's clock, whose rate and origin are its own, to a core's.
class NicClock {
 public:
  /// `core` must outlive it.
  NicClock(const CoreClock& core, std::function<std::uint64_t()> read);

  /// Reads both clocks, if it is time to. The two crystals drift apart.
  void follow(Time now);
  /// Its rate is known once it has been followed for a while.
  bool ready() const { return period_ > 0; }
  /// For a clock that is known to count picoseconds.
  void assume_picoseconds() { period_ = 1; }

  Time time_of(std::uint64_t ticks) const;
  std::uint64_t ticks_of(Time time) const;

 private:
  struct Reading {
    Time time;
    std::uint64_t ticks = 0;
  };

  Reading read() const;

  const CoreClock& core_;
  std::function<std::uint64_t()> read_;
  Reading first_;
  Reading last_;
  /// Picoseconds for each tick. It only scales the short way from `last_`.
  double period_ = 0;
};

}  // namespace rocelab
