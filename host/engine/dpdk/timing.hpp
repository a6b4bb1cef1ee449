#pragma once

#include "engine/dpdk/nic.hpp"

namespace rocelab {

/// The ways to make a frame leave at its scheduled time, most accurate first.
enum class Pacing : std::uint8_t {
  /// The NIC holds each frame until its time.
  scheduled,
  /// Filler frames keep the wire busy, so that their lengths measure out the gaps.
  filler,
  /// The core passes each frame to the NIC when the TSC says that it is due.
  tsc,
};

/// The names of the Pacing values, in order.
Words pacing_names();

/// The timing parameters of a polling core on one port, and the accuracy that they give.
struct Timing {
  Pacing pacing = Pacing::tsc;
  /// Frames are passed to the NIC at most this long before they are due.
  Duration lead{};
  /// Frames are passed to the NIC at least this long before they are due.
  Duration margin{};
  /// The error of a timestamp while the core is not descheduled.
  Duration resolution{};
  /// The time for a command to reach the core, or for a record to reach the host.
  Duration host_latency{};
  /// A longer time between two polls counts as being descheduled. If frames were due or arrived
  /// meanwhile, the measurement is invalid.
  Duration max_poll_gap = Duration::max();
  /// The run is invalid if the core falls behind the requested rate.
  bool must_keep_rate = false;
  /// An idle core sleeps for this long, to leave time for the kernel that carries its frames.
  Duration idle_sleep{};
  /// A stream of fillers is timed by the NIC's oscillator, so it restarts after this long to limit
  /// the drift.
  Duration max_filler_stream = Duration::max();

  /// Uses the pacing `wanted`, or else the best that the port supports. Fillers are chosen
  /// automatically only if `may_fill`. Throws InputError if the port does not support `wanted`.
  static Timing of(const NicFacts& nic, std::optional<Pacing> wanted, bool may_fill);
};

}  // namespace rocelab
