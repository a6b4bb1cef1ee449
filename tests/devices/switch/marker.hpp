#pragma once

#include <cstdint>

#include "frame.hpp"
#include "random.hpp"
#include "settings.hpp"

namespace independent_switch {

/// The ECN marking of one queue.
class Marker {
 public:
  /// Marks the frame or leaves it. `depth` is the cost of the queue's other frames.
  void apply(const Settings::Ecn& ecn, Frame& frame, std::uint64_t depth, Random& random);

  /// As in RED, the average decays while the queue is empty, as if this many frames had found it
  /// so.
  void decay(const Settings::Ecn& ecn, double frames);

 private:
  double average_ = 0;
  /// For evenly spaced marks: the sum of the probabilities, less the marks made.
  double owed_ = 0;
};

}  // namespace independent_switch
