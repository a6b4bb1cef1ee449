#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <vector>

#include "frame.hpp"
#include "settings.hpp"

namespace independent_switch {

/// Counts the buffer cells that each ingress port and priority holds, and decides whom to pause.
/// A frame is counted from its arrival until it leaves its egress queue.
class Buffer {
 public:
  explicit Buffer(const Settings& settings);

  /// The bytes of the cells that a frame of this length, without FCS, occupies.
  std::uint64_t cost_of(std::size_t length) const;

  /// Returns false if the frame must be dropped, because its headroom is full.
  bool admit(const Frame& frame);
  /// Frees the frame's cells, after the credit delay.
  void release(const Frame& frame, Cycle now);

  /// Frees the cells whose delay has passed.
  void advance(Cycle now);
  Cycle next_event() const { return credits_.empty() ? never : credits_.front().due; }

  /// The priorities on which this port's sender must be paused.
  PriorityMask congested(std::size_t port) const { return ports_[port].congested; }

 private:
  /// The bytes of one ingress port and priority.
  struct Group {
    std::uint64_t shared = 0;
    std::uint64_t headroom = 0;
  };

  struct Port {
    PriorityMask congested = 0;
    std::array<Group, priority_count> groups{};
  };

  struct Credit {
    Cycle due;
    std::size_t port;
    unsigned priority;
    std::uint64_t bytes;
  };

  double xoff() const;
  double xon() const;
  void free_cells(const Credit& credit);

  Settings::Buffer settings_;
  PriorityMask lossless_;
  std::vector<Port> ports_;
  std::uint64_t shared_in_use_ = 0;
  std::deque<Credit> credits_;
};

}  // namespace independent_switch
