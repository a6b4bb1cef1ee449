#pragma once

#include <span>

#include "traits/fingerprint.hpp"

// Finds a sender's rate, and the changes in it, from the timestamps of its frames.
namespace rocelab {

/// One frame of a stream. At a steady rate, a plot of `at` against `bytes` is a straight line.
struct StreamFrame {
  Time at;
  /// The total wire bytes of the stream's earlier frames.
  std::int64_t bytes = 0;
  Psn psn;
};

/// Returns the frames whose timestamps are in [from, until).
std::span<const StreamFrame> frames_between(std::span<const StreamFrame> frames, Time from,
                                            Time until);

/// A steady rate, found by a least-squares fit of time against bytes to two or more frames.
class RateFit {
 public:
  explicit RateFit(std::span<const StreamFrame> frames);

  /// The wire rate in bit/s.
  double rate() const { return 8e12 / ps_per_byte_; }
  /// The standard error of the rate, if the timestamps have uniform noise, `noise` peak to peak.
  double error(Duration noise) const;
  /// The largest error that such noise can cause in the rate.
  double worst_error(Duration noise) const;
  /// The peak-to-peak deviation of the timestamps from the fitted line.
  Duration jitter() const { return jitter_; }

  /// Returns the byte offset at which two fitted lines intersect, and the most by which `noise` can
  /// move that offset.
  std::pair<double, double> intersection(const RateFit& other, Duration noise) const;

 private:
  /// The first frame's time, from which `mean_ps_` is counted.
  Time origin_;
  double mean_bytes_ = 0;
  double mean_ps_ = 0;
  /// The sums of the squared and of the absolute deviations from `mean_bytes_`.
  double squared_deviations_ = 0;
  double absolute_deviations_ = 0;
  double ps_per_byte_ = 0;
  Duration jitter_{};
};

/// A change from one steady rate to the next. It happened between the frames `earliest` and
/// `latest`.
struct RateStep {
  RateFit before;
  RateFit after;
  StreamFrame earliest;
  StreamFrame latest;

  bool is_decrease() const { return after.rate() < before.rate(); }
  /// The uncertainty of the change's time.
  Duration width() const { return latest.at - earliest.at; }
  Time middle() const { return earliest.at + width() / 2; }
};

/// Returns the rate changes that timestamp noise cannot explain. It splits the stream into runs of
/// steady rate, fits a line to each, and places each change where two lines intersect. The list
/// ends at the first rate that lasts less than three frames, since no line can be trusted there.
std::vector<RateStep> steps_in(std::span<const StreamFrame> frames, Duration noise);

/// Returns the wire rate against the time since `origin`, in at most 400 points.
Curve rate_curve(std::span<const StreamFrame> frames, Time origin);

Evidence evidence_of(const StreamFrame& frame);

}  // namespace rocelab
