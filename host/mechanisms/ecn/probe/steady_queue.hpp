#pragma once

#include "mechanisms/ecn/probe/mark_evidence.hpp"
#include "mechanisms/ecn/probe/mark_tally.hpp"
#include "probing/switch_queue.hpp"

namespace rocelab {

/// Holds a switch's queue at chosen depths with frames of one size, and tallies the marks. It needs
/// precise timestamps.
///
/// Only frames that both entered and left a steady queue are tallied, so the tallies do not depend
/// on where the switch marks. Their depths are reckoned from the timestamps, and not taken to be
/// those that were aimed at.
class SteadyQueue {
 public:
  /// How far the true depth strays from the reckoned one, in frames. A frame that is slow in the
  /// switch's pipeline is not yet in the queue, and the tester cannot see that.
  struct Blur {
    /// The most by which the queue is deeper, and shallower.
    double deeper = 0;
    double shallower = 0;
    /// How much shallower it is on average.
    double bias = 0;
  };

  /// A frame that arrived, with the number of other frames that were queued at each of its turns.
  struct Passage {
    int entering = 0;
    int leaving = 0;
    bool marked = false;
  };
  using Passages = std::vector<Passage>;

  /// The most frames that one hold should tally. Each takes memory until the hold ends.
  static constexpr double max_hold_frames = 100'000;

  /// Measures the delay of the switch's pipeline for frames of `size` bytes, including the FCS.
  SteadyQueue(SwitchPath& path, SwitchQueue& queue, std::uint32_t size);

  std::uint32_t size() const { return size_; }
  Blur blur() const;

  /// A switch may mark by a moving average of the depth. This is the number of frames that each
  /// hold sends at its depth before it begins to tally.
  int settling() const { return settling_; }
  /// Changes that number. The tallies are discarded if it grows.
  void set_settling(int frames);

  /// Holds `depth` for long enough to tally `frames` frames.
  Passages hold(int depth, double frames);
  /// Like `hold`, but tries again if too few frames met exactly that depth. Returns false if it
  /// gave up.
  bool sample(int depth, double frames);
  /// Holds `depth` only until the average has settled, and tallies nothing.
  Passages visit(int depth);
  /// Lets the depth fall steadily from `depth` to zero over `frames` frames, and tallies nothing.
  /// Returns the frames that left after the average had settled.
  Passages sweep(int depth, int frames);
  /// Sends frames too slowly for a queue to form, and returns how many were marked.
  int marks_when_empty(int frames);

  const MarkTallies& tallies() const { return tallies_; }
  /// The median depth that the latest hold reached.
  int reached() const { return reached_; }
  std::vector<Evidence> evidence() const { return examples_.evidence(); }

 private:
  SwitchTrial send_at_half_rate(int frames);
  /// The number of frames to queue for each to find `depth` others ahead of it.
  std::size_t frames_for(int depth) const;
  std::vector<QueuedFrame> reckon(const SwitchTrial& trial) const;

  SwitchPath& path_;
  SwitchQueue& queue_;
  std::uint32_t size_;
  /// The times through the pipeline under load. `usual` is their median.
  SwitchPath::TransitTime transit_{};
  Duration mean_transit_{};
  int settling_ = 256;
  /// The frames to add to each hold, because earlier ones fell short by that many.
  int shortfall_ = 0;
  int reached_ = 0;
  bool knows_drain_ = false;
  MarkTallies tallies_;
  MarkEvidence examples_;
};

SteadyQueue::Passages passages_of(const SwitchTrial& trial, const std::vector<QueuedFrame>& queued);

}  // namespace rocelab
