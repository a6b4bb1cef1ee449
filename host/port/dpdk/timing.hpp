#pragma once

#include "port/dpdk/nic.hpp"

namespace rocelab {

/// Best first.
enum class Pacing : std::uint8_t {
  /// The NIC holds each frame until its time.
  scheduled,
  /// Frames that nobody takes keep the wire full, so that bytes count out the gaps.
  filler,
  /// The core hands over each frame when its time has come.
  tsc,
};

/// In the order of the enumeration.
Words pacing_names();

/// How a polling core keeps time on one port, and what it can promise.
struct Timing {
  Pacing pacing = Pacing::tsc;
  /// How far ahead of the wire frames are handed over, at most; and for scheduling, at least.
  Duration lead{};
  Duration margin{};
  Duration resolution{};
  /// For a command to reach the core, and for a record to reach the host.
  Duration crossing{};
  /// A core that is away for longer than this counts as descheduled. If frames were due or came
  /// meanwhile, what was measured is invalid.
  Duration longest_absence = Duration::max();
  /// The core must keep up with the rate that it is given.
  bool keeps_rate = false;
  /// An idle core sleeps for this long, since the kernel that carries its frames needs time too.
  Duration nap{};
  /// A stream of fillers runs by the NIC's crystal, and so is begun afresh after this long.
  Duration longest_stream = Duration::max();

  /// By the best means that the port has, or by `wanted`. Fillers are chosen only for a wire that
  /// the tester `may_fill`. Throws InputError if the port cannot do what is wanted.
  static Timing of(const NicFacts& nic, std::optional<Pacing> wanted, bool may_fill);
};

}  // namespace rocelab
