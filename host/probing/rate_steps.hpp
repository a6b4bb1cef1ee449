#pragma once

#include <optional>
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

/// Returns the wire rate in bit/s of the frames that start in [from, until), by counting them.
double counted_rate(std::span<const StreamFrame> frames, Time from, Time until);

/// Returns the frames that start a burst, which is nearly every frame of an evenly paced stream.
/// Only these lie on a straight line when a rate limiter sends bursts at `full_rate`, in bit/s.
///
/// A frame starts a burst if the wire was idle before it for a good part of the longest idle times
/// around it. `reach` is how many wire bytes to look each way, and must exceed one burst.
std::vector<StreamFrame> burst_starts(std::span<const StreamFrame> frames, double full_rate,
                                      std::int64_t reach);

/// Returns the lowest rate in bit/s between two frames that are at least `stretch` apart, or
/// nothing if no two are.
std::optional<double> slowest_rate(std::span<const StreamFrame> frames, Duration stretch);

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
  /// The time at which the fitted line reaches a byte offset.
  Time time_at(double bytes) const;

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

/// Splits a stream into runs of frames whose rates differ by more than timestamp `noise` explains.
/// Frames at a rate that lasts for less than three of them belong to no run.
std::vector<std::span<const StreamFrame>> steady_runs(std::span<const StreamFrame> frames,
                                                      Duration noise);

/// A change from one steady rate to the next. It happened between the frames `earliest` and
/// `latest`.
struct RateStep {
  RateFit before;
  RateFit after;
  StreamFrame earliest;
  StreamFrame latest;
  /// The best estimate of the change's time: where the two fitted lines intersect.
  Time likely;

  bool is_decrease() const { return after.rate() < before.rate(); }
  /// The uncertainty of the change's time.
  Duration width() const { return latest.at - earliest.at; }
};

/// Returns the change between each two neighbouring `runs`, which are `steady_runs(frames, noise)`.
std::vector<RateStep> steps_between(std::span<const std::span<const StreamFrame>> runs,
                                    std::span<const StreamFrame> frames, Duration noise);

/// Returns the wire rate against the time since `origin`, in at most 400 points.
Curve rate_curve(std::span<const StreamFrame> frames, Time origin);

Evidence evidence_of(const StreamFrame& frame);

}  // namespace rocelab
