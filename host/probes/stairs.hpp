#pragma once

#include <span>
#include <vector>

#include "traits/fingerprint.hpp"

// Reads a sender's rate, and its changes, from the times of its frames.
namespace rocelab {

/// One frame of a stream. A sender at a steady rate puts these on a straight line.
struct Beat {
  Time at;
  /// On the wire, of the stream's earlier frames.
  std::int64_t bytes = 0;
  Psn psn;
};

/// Those from `from` on and before `until`.
std::span<const Beat> beats_between(std::span<const Beat> beats, Time from, Time until);

/// The least-squares line through two beats or more.
class Slope {
 public:
  explicit Slope(std::span<const Beat> beats);

  /// In bit/s.
  double rate() const { return 8e12 / ps_per_byte_; }
  /// The standard error of the rate, if the times have uniform noise of this width.
  double error(Duration noise) const;
  /// The most that such noise can move the rate.
  double worst_error(Duration noise) const;
  /// From the beat that is earliest against the line to the one that is latest.
  Duration roughness() const { return roughness_; }

  /// Where it meets another line, in bytes, and how far such noise can move that.
  std::pair<double, double> crossing(const Slope& other, Duration noise) const;

 private:
  Time origin_;
  double mean_bytes_ = 0;
  double mean_ps_ = 0;
  double squares_ = 0;
  double deviations_ = 0;
  double ps_per_byte_ = 0;
  Duration roughness_{};
};

/// A change from one steady rate to the next, which was made between the two beats.
struct Step {
  Slope before;
  Slope after;
  Beat earliest;
  Beat latest;

  bool down() const { return after.rate() < before.rate(); }
  Duration width() const { return latest.at - earliest.at; }
  Time middle() const { return earliest.at + width() / 2; }
};

/// The changes that noise of this width cannot explain. The list ends where a rate does not last
/// for three frames, because a step beyond that cannot be placed.
std::vector<Step> steps_in(std::span<const Beat> beats, Duration noise);

/// The wire rate against the time from `origin`, in at most a few hundred points.
Curve rate_curve(std::span<const Beat> beats, Time origin);

Evidence evidence_of(const Beat& beat);

}  // namespace rocelab
