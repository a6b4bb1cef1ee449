#pragma once

#include <memory>

#include "probes/switch_curve.hpp"
#include "probes/switch_path.hpp"

namespace rocelab {

/// The choices of `ecn_point`.
enum class MarkingPoint : std::uint8_t { dequeue, enqueue };

/// Brings a switch's queue to chosen depths, and counts the marks there.
class MarkSampler {
 public:
  /// What is worth spending.
  struct Budget {
    /// Frames: to tell whether a depth marks all, at one depth, and on one trait.
    double glance = 0;
    double dwell = 0;
    double trait = 0;
  };

  virtual ~MarkSampler() = default;

  virtual Budget budget() const = 0;
  /// Takes a first look at every depth, up to one that marks all or the most that the queue holds.
  virtual void survey() = 0;
  /// Sends about so many frames at depths between these, in bytes. With `many`, they may be short.
  virtual void dwell(double low, double high, double frames, bool many) = 0;

  /// By depth at the `point`, or at the likelier one while that is empty.
  virtual const MarkCounts& counts() const = 0;
  virtual std::optional<MarkingPoint> point() const = 0;
  /// Whether the switch was seen to drop almost as soon as it paused.
  virtual bool lacks_headroom() const = 0;

  /// The marked frame at the least depth, and the unmarked one at the greatest.
  virtual std::vector<Evidence> evidence() const = 0;
};

/// Keeps those two frames.
class MarkWitnesses {
 public:
  void consider(double depth, const Passage& passage, std::size_t frame);
  std::vector<Evidence> evidence() const;

 private:
  std::optional<std::pair<double, Evidence>> marked_;
  std::optional<std::pair<double, Evidence>> unmarked_;
};

/// Times every frame in advance, and knows each one's depth from its stamps.
std::unique_ptr<MarkSampler> make_timed_sampler(SwitchPath& path);
/// For a path through an operating system: keeps a number of frames in flight, and counts those
/// that met a steady queue.
std::unique_ptr<MarkSampler> make_window_sampler(SwitchPath& path);

}  // namespace rocelab
