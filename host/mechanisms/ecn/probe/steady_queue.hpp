#pragma once

#include "mechanisms/ecn/probe/mark_evidence.hpp"
#include "mechanisms/ecn/probe/mark_tally.hpp"
#include "probing/switch_queue.hpp"

namespace rocelab {

/// Holds a switch's queue at chosen depths with frames of one size, and tallies the marks. It needs
/// precise timestamps.
///
/// A "hold" fills the queue to a depth, and then sends as fast as the queue drains. Only frames
/// that both entered and left a steady queue are tallied, so the tallies do not depend on where the
/// switch marks. Each frame's depth is estimated from the timestamps, since a hold may miss the
/// depth that it aimed at.
class SteadyQueue {
 public:
  /// How far the true depth may differ from the estimated one, in frames. The estimate assumes that
  /// every frame takes the median time through the switch's pipeline. A slower frame is counted
  /// before it is in the queue, and a faster one only afterwards.
  struct DepthError {
    /// The most by which the true queue is deeper than the estimate, and shallower than it.
    double deeper = 0;
    double shallower = 0;
    /// How much shallower it is on average.
    double bias = 0;
  };

  /// One frame that passed through the switch. Its depths are the numbers of other frames that were
  /// in the queue when it entered, and when it left.
  struct MarkSample {
    int enqueue_depth = 0;
    int dequeue_depth = 0;
    bool marked = false;
  };
  using MarkSamples = std::vector<MarkSample>;

  /// The most frames that one hold should tally. Each takes memory until the hold ends.
  static constexpr double max_hold_frames = 100'000;

  /// Measures the delay of the switch's pipeline for frames of `size` bytes, including the FCS.
  SteadyQueue(SwitchPath& path, SwitchQueue& queue, std::uint32_t size);

  std::uint32_t size() const { return size_; }
  DepthError depth_error() const;

  /// A switch may mark by a moving average of the depth. This is the number of frames that each
  /// hold sends at its depth before it begins to tally.
  int settling_frames() const { return settling_frames_; }
  /// Sets `settling_frames`. If the number grows, the tallies so far are discarded.
  void set_settling_frames(int frames);

  /// Holds `depth` for long enough to tally `frames` frames.
  MarkSamples hold(int depth, double frames);
  /// Like `hold`, but tries again if too few frames met exactly that depth. Returns false if it
  /// gave up.
  bool sample(int depth, double frames);
  /// Holds `depth` only until the average has settled, and tallies nothing.
  MarkSamples hold_until_settled(int depth);
  /// Lets the depth fall steadily from `depth` to zero over `frames` frames, and tallies nothing.
  /// Returns the frames that left after the average had settled.
  MarkSamples sweep(int depth, int frames);
  /// Sends frames too slowly for a queue to form, and returns how many were marked.
  int marks_when_empty(int frames);

  const MarkTallies& tallies() const { return tallies_; }
  /// The median depth that the latest hold reached.
  int reached() const { return reached_; }
  std::vector<Evidence> evidence() const { return evidence_.evidence(); }

 private:
  SwitchTrial send_at_half_rate(int frames);
  /// Returns how many frames to put in the queue, so that each finds `depth` others ahead of it.
  std::size_t frames_for(int depth) const;
  /// Estimates the depths that each frame met, from the median time through the pipeline.
  std::vector<QueuedFrame> estimate_depths(const SwitchTrial& trial) const;

  SwitchPath& path_;
  SwitchQueue& queue_;
  std::uint32_t size_;
  /// The times through the pipeline under load. `usual` is their median.
  SwitchPath::TransitTime transit_{};
  Duration mean_transit_{};
  int settling_frames_ = 256;
  /// The frames to add to each hold, because earlier ones fell short by that many.
  int shortfall_ = 0;
  int reached_ = 0;
  bool knows_drain_gap_ = false;
  MarkTallies tallies_;
  MarkEvidence evidence_;
};

SteadyQueue::MarkSamples mark_samples_of(const SwitchTrial& trial,
                                         const std::vector<QueuedFrame>& queued);

}  // namespace rocelab
