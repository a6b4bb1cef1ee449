#pragma once

#include "engine/dpdk/clocks.hpp"
#include "engine/dpdk/timing.hpp"

namespace rocelab {

/// Passes frames to a NIC so that each starts at its scheduled time, by one of the methods in
/// Pacing.
class Pacer {
 public:
  /// `nic` and `clock` must outlive the Pacer. Filler frames are addressed from `mac` to itself, so
  /// that switches drop them and NICs ignore them.
  Pacer(Nic& nic, const NicClock& clock, const Timing& timing, Rate rate, Mac mac);

  /// Starts a polling iteration. Returns the earliest time at which a frame can still start, or
  /// `end_of_time` if none may be sent yet.
  Time begin_poll(Time now);
  /// Frames must be given in time order, and within the link's rate.
  void send(Octets frame, Time first_bit);
  void send(std::span<const PrebuiltFrame> frames);
  /// With filler pacing, sends filler frames until `horizon`. It leaves room for the next real
  /// frame, which is due at `next`.
  void fill_until(Time next, Time horizon);

 private:
  /// When the frames passed to the NIC so far will have left the wire.
  Time wire_free() const { return stream_start_ + rate_.time_of(stream_bytes_); }
  /// Makes the next frame start at `first_bit`, with a transmit timestamp or with fillers.
  void delay_next_frame_to(Time first_bit);
  /// Returns how many byte times lie between `wire_free` and `time`.
  std::int64_t bytes_until(Time time) const;
  /// Sends one filler frame that occupies this many byte times.
  void fill(std::size_t wire_bytes);

  Nic& nic_;
  const NicClock& clock_;
  Timing timing_;
  Rate rate_;
  Frame filler_;
  /// The start time, and the length so far, of the current stream of back-to-back frames.
  Time stream_start_;
  std::uint64_t stream_bytes_ = 0;
};

}  // namespace rocelab
