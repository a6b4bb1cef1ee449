#pragma once

#include <functional>

#include "common/units.hpp"

namespace rocelab {

/// The clock of a polling core: the TSC, or simulated time.
class CoreClock {
 public:
  virtual ~CoreClock() = default;
  virtual Time now() const = 0;
};

/// The processor's timestamp counter (TSC), starting at zero. DPDK's estimate of its frequency can
/// be 0.15% off, so each process calibrates it once against CLOCK_MONOTONIC_RAW.
class TscClock final : public CoreClock {
 public:
  TscClock();
  Time now() const override;

 private:
  /// Picoseconds per tick, with 32 fractional bits.
  std::uint64_t period_;
  /// The TSC's value at time zero.
  std::uint64_t origin_;
};

/// Converts between a core's clock and a NIC's, which has its own frequency and origin.
class NicClock {
 public:
  /// `core` must outlive this object. `read` returns the NIC's clock, in its own ticks.
  NicClock(const CoreClock& core, std::function<std::uint64_t()> read);

  /// Resamples both clocks if 20 ms have passed, since their oscillators drift apart.
  void resample(Time now);
  /// Whether `resample` has taken enough samples to know the NIC clock's frequency.
  bool ready() const { return period_ > 0; }
  /// Skips the calibration, for a simulated clock that counts picoseconds.
  void assume_picoseconds() { period_ = 1; }

  Time time_of(std::uint64_t ticks) const;
  std::uint64_t ticks_of(Time time) const;

 private:
  /// Simultaneous readings of the two clocks.
  struct Sample {
    Time time;
    std::uint64_t ticks = 0;
  };

  Sample read() const;

  const CoreClock& core_;
  std::function<std::uint64_t()> read_;
  /// The oldest and newest samples, which together give the period.
  Sample first_;
  Sample last_;
  /// Picoseconds per tick. Conversions extrapolate from `last_`, so an error here stays small.
  double period_ = 0;
};

}  // namespace rocelab
