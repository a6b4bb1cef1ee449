#pragma once

#include <optional>

#include "base/random.hpp"
#include "wire/pause.hpp"
#include "wire/units.hpp"

namespace rocelab {

/// Marks ECN-capable frames: none up to a depth of `kmin`, a share that rises to `pmax` at `kmax`,
/// and all above.
struct Marking {
  Bytes kmin;
  Bytes kmax;
  double pmax = 1;
  /// By the depth that a frame finds, and not by the one at which it leaves.
  bool at_enqueue = false;

  bool marks(Bytes depth, Random& random) const;
};

/// Pauses the sender from a depth of `xoff` until it is down to `xon`. The pause is renewed at half
/// its length.
struct Pausing {
  Bytes xoff;
  Bytes xon;
  Priorities priorities = all_priorities;
  std::uint16_t quanta = 0xffff;

  Duration refresh(Rate rate) const { return rate.time_of(quanta * Pause::quantum_bytes / 2); }
};

/// The two hosts whose IP frames, sent to a Port's MAC, go back out of it to the other one.
struct Hairpin {
  Mac first{};
  Mac second{};
};

/// A store-and-forward switch with one queue, whose depth counts whole frames with FCS. The queue
/// obeys pauses at its head, by the priority of each frame's traffic class.
struct Forwarding {
  /// The limits of a tester. Its queue holds each frame in whole words of 64 bytes.
  static constexpr Duration quickest = 250ns;
  static constexpr Duration slowest = 2us;
  static constexpr Bytes memory{4U << 20};
  static constexpr Rate slowest_rate{1'000'000};

  /// Through an empty queue, from a frame's last bit to its first.
  Duration latency = quickest;
  std::optional<Hairpin> hairpin;
  /// A wire rate below the link's.
  std::optional<Rate> rate;
  /// A frame that would take the depth past this is dropped, as asked. One that finds the memory
  /// full is lost.
  std::optional<Bytes> capacity;
  std::optional<Marking> marking;
  std::optional<Pausing> pausing;

  /// Throws RunError for what a tester cannot do.
  void check_limits(Duration mac_delay) const;
};

}  // namespace rocelab
