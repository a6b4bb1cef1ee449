#pragma once

#include "port/dpdk/clocks.hpp"
#include "port/dpdk/timing.hpp"

namespace rocelab {

/// Hands frames to a NIC so that each starts at its time.
class Pacer {
 public:
  /// `nic` and `clock` must outlive it. Fillers go from `mac` to itself, so that no switch passes
  /// them on and no NIC takes them.
  Pacer(Nic& nic, const NicClock& clock, const Timing& timing, Rate rate, Mac mac);

  /// Begins a turn, and returns the first time that a frame can still be given.
  Time open(Time now);
  /// Frames come in order, and keep to the link's rate.
  void send(Octets frame, Time first_bit);
  void send(std::span<const Impression> frames);
  /// Keeps the wire busy up to `horizon`, for a frame that may come at `next`.
  void await(Time next, Time horizon);

 private:
  /// Where the frames that were handed over end.
  Time position() const { return origin_ + rate_.time_of(bytes_); }
  /// Sees to it that the next frame starts then.
  void approach(Time first_bit);
  std::int64_t bytes_until(Time time) const;
  void fill(std::size_t wire_bytes);

  Nic& nic_;
  const NicClock& clock_;
  Timing timing_;
  Rate rate_;
  Frame filler_;
  /// Of the stream of frames that follow each other with no gap.
  Time origin_;
  std::uint64_t bytes_ = 0;
};

}  // namespace rocelab
