#pragma once

#include "mechanisms/ecn/probe/marking_curve.hpp"
#include "probing/switch_path.hpp"

namespace rocelab {

/// The choices of `ecn_point`: whether the switch marks by the queue's depth when a frame leaves
/// it, or when the frame enters.
enum class MarkingPoint : std::uint8_t { dequeue, enqueue };

/// Brings a switch's queue to chosen depths, and counts the marks there.
class MarkSampler {
 public:
  /// Limits on the number of frames to send.
  struct Budget {
    /// The minimum for one call to `sample`. It is enough to tell whether a depth marks every
    /// frame.
    double min_per_sample = 0;
    /// The maximum for one call to `sample`.
    double max_per_sample = 0;
    /// The maximum total for one trait.
    double per_trait = 0;
  };

  virtual ~MarkSampler() = default;

  virtual Budget budget() const = 0;
  /// Samples the whole range of depths coarsely, up to the queue's capacity or a depth at which
  /// every frame is marked.
  virtual void scan_depths() = 0;
  /// Sends about `frames` frames while the depth is between `low` and `high` bytes. With
  /// `allow_short`, it may use short frames to save time.
  virtual void sample(double low, double high, double frames, bool allow_short) = 0;

  /// The marks by depth at the marking point, or at the likelier point while that is undecided.
  virtual const MarkCounts& counts() const = 0;
  virtual std::optional<MarkingPoint> point() const = 0;
  /// Whether the switch dropped frames almost as soon as it had sent a pause frame.
  virtual bool lacks_headroom() const = 0;

  /// Returns the marked frame with the least depth, and the unmarked frame with the greatest.
  virtual std::vector<Evidence> evidence() const = 0;
};

/// Keeps the two frames that `MarkSampler::evidence` returns.
class MarkEvidence {
 public:
  void consider(double depth, const SwitchTrial& trial, std::size_t frame);
  std::vector<Evidence> evidence() const;

 private:
  /// Each frame is kept with its queue depth in bytes.
  std::optional<std::pair<double, Evidence>> shallowest_marked_;
  std::optional<std::pair<double, Evidence>> deepest_unmarked_;
};

/// Returns a sampler that knows each frame's depth from its timestamps, which must be precise.
std::unique_ptr<MarkSampler> make_timed_sampler(SwitchPath& path);
/// Returns a sampler for frames that pass through an operating system. It keeps a fixed number of
/// frames in flight, and counts only those that met a steady queue.
std::unique_ptr<MarkSampler> make_window_sampler(SwitchPath& path);

}  // namespace rocelab
