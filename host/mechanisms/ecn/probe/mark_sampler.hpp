#pragma once

#include "mechanisms/ecn/probe/marking_results.hpp"
#include "probing/switch_path.hpp"

namespace rocelab {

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
  /// Sends about `frames` frames while the depth is between `low` and `high` bytes.
  virtual void sample(double low, double high, double frames) = 0;

  virtual const MarkCounts& counts() const = 0;
  virtual std::optional<MarkingPoint> point() const = 0;

  /// Returns the marked frame with the least depth, and the unmarked frame with the greatest.
  virtual std::vector<Evidence> evidence() const = 0;
};

/// Returns a sampler for frames that pass through an operating system. It keeps a fixed number of
/// frames in flight, and counts only those that met a steady queue.
std::unique_ptr<MarkSampler> make_window_sampler(SwitchPath& path);

/// Measures the traits of marking by fitting RED's curve to the sampler's counts. It needs far
/// fewer frames than `search_curve`, because it assumes the shape of the ramp.
Fingerprint fit_red_curve(Rig& rig, MarkSampler& sampler);

}  // namespace rocelab
