#pragma once

#include <optional>

#include "common/random.hpp"
#include "common/units.hpp"
#include "wire/pause.hpp"

namespace rocelab {

/// RED-style ECN marking. The probability is 0 up to a queue depth of `kmin`, rises linearly to
/// `pmax` at `kmax`, and is 1 above that. Only ECN-capable frames are marked.
struct Marking {
  Bytes kmin;
  Bytes kmax;
  double pmax = 1;
  /// Mark by the depth when a frame is enqueued. By default the depth at dequeue is used.
  bool at_enqueue = false;

  /// Decides at random whether to mark a frame that meets a queue of this depth.
  bool marks(Bytes depth, Random& random) const;
};

/// PFC generation. The sender is paused when the queue depth reaches `xoff`, and resumed when it
/// falls to `xon`. Meanwhile the pause frame is repeated at half its duration.
struct Pausing {
  Bytes xoff;
  Bytes xon;
  Priorities priorities = all_priorities;
  std::uint16_t quanta = Pause::max_quanta;

  /// Returns the interval at which the pause frame is repeated.
  Duration refresh(Rate rate) const { return rate.time_of(quanta * Pause::quantum_bytes / 2); }
};

/// Forwarding between two hosts on one Port. An IP frame that either host sends to the Port's MAC
/// leaves by the same Port, addressed to the other host.
struct Hairpin {
  Mac first{};
  Mac second{};
};

/// The settings of an emulated store-and-forward switch with one queue. The depth counts whole
/// frames with FCS. The queue stops while the priority of the frame at its head is paused.
struct Forwarding {
  /// A tester's limits on latency, memory and rate. Each frame occupies whole words of 64 bytes.
  static constexpr Duration min_latency = 250ns;
  static constexpr Duration max_latency = 2us;
  static constexpr Bytes memory{4U << 20};
  static constexpr Rate min_rate{1'000'000};

  /// The time from a frame's last bit in to its first bit out, when the queue is empty.
  Duration latency = min_latency;
  std::optional<Hairpin> hairpin;
  /// The rate at which the queue drains, if that is below the link's rate.
  std::optional<Rate> rate;
  /// A frame that would take the depth past this is dropped, and counted in `queue_drops`. A frame
  /// that finds the memory full is counted in `lost_frames` instead.
  std::optional<Bytes> capacity;
  std::optional<Marking> marking;
  std::optional<Pausing> pausing;

  /// Throws RunError if a setting is outside the limits above. `mac_delay`, the latency of a real
  /// MAC, is added to `min_latency`.
  void check_limits(Duration mac_delay) const;
};

}  // namespace rocelab
