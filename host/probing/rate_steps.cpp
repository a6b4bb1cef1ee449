#include "probing/rate_steps.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace rocelab {
namespace {

using Frames = std::span<const StreamFrame>;

double to_ps(Duration time) { return static_cast<double>(time.count()); }

/// Returns how many leading frames fit one steady rate, to within `noise`. Each frame narrows the
/// range of possible slopes (time per byte) of a line from the first frame, until none is left.
std::size_t steady_run_length(Frames frames, Duration noise) {
  double min_slope = 0;
  double max_slope = std::numeric_limits<double>::max();
  std::size_t count = 1;
  for (; count < frames.size(); ++count) {
    const auto bytes = static_cast<double>(frames[count].bytes - frames[0].bytes);
    const Duration time = frames[count].at - frames[0].at;
    min_slope = std::max(min_slope, to_ps(time - noise) / bytes);
    max_slope = std::min(max_slope, to_ps(time + noise) / bytes);
    if (min_slope > max_slope) break;
  }
  return count;
}

/// Returns the index at which each steady run begins, and then the end of the last run. A run
/// overshoots a small rate change by a few frames, so these boundaries are approximate.
std::vector<std::size_t> rough_run_boundaries(Frames frames, Duration noise) {
  std::vector<std::size_t> bounds{0};
  while (bounds.back() + 3 <= frames.size()) {
    const std::size_t count = steady_run_length(frames.subspan(bounds.back()), noise);
    if (count < 3) break;
    bounds.push_back(bounds.back() + count);
  }
  return bounds;
}

/// Returns the index of the first frame that starts at least `bytes` into the stream.
std::size_t index_at(Frames frames, double bytes) {
  const auto offset = [](const StreamFrame& frame) { return static_cast<double>(frame.bytes); };
  return std::ranges::lower_bound(frames, bytes, {}, offset) - frames.begin();
}

}  // namespace

Frames frames_between(Frames frames, Time from, Time until) {
  return {std::ranges::lower_bound(frames, from, {}, &StreamFrame::at),
          std::ranges::lower_bound(frames, std::max(from, until), {}, &StreamFrame::at)};
}

RateFit::RateFit(Frames frames) : origin_(frames.front().at) {
  const auto count = static_cast<double>(frames.size());
  std::int64_t bytes = 0;
  for (const StreamFrame& frame : frames) {
    bytes += frame.bytes - frames.front().bytes;
    mean_ps_ += to_ps(frame.at - origin_);
  }
  mean_bytes_ = static_cast<double>(frames.front().bytes) + static_cast<double>(bytes) / count;
  mean_ps_ /= count;
  const auto centred = [&](const StreamFrame& frame) {
    return std::pair{static_cast<double>(frame.bytes) - mean_bytes_,
                     to_ps(frame.at - origin_) - mean_ps_};
  };
  double products = 0;
  for (const StreamFrame& frame : frames) {
    const auto [x, y] = centred(frame);
    squared_deviations_ += x * x;
    absolute_deviations_ += std::abs(x);
    products += x * y;
  }
  ps_per_byte_ = products / squared_deviations_;
  double min_residual = 0;
  double max_residual = 0;
  for (const StreamFrame& frame : frames) {
    const auto [x, y] = centred(frame);
    min_residual = std::min(min_residual, y - x * ps_per_byte_);
    max_residual = std::max(max_residual, y - x * ps_per_byte_);
  }
  jitter_ = Duration(std::llround(max_residual - min_residual));
}

double RateFit::error(Duration noise) const {
  // Uniform noise has a variance of its range squared, divided by 12.
  return rate() * to_ps(noise) / std::sqrt(12 * squared_deviations_) / ps_per_byte_;
}

double RateFit::worst_error(Duration noise) const {
  // At worst each timestamp is off by half of `noise`: early on one side of the mean, and late on
  // the other. The rate has the same relative error as the slope.
  return rate() * to_ps(noise) / 2 * absolute_deviations_ / squared_deviations_ / ps_per_byte_;
}

std::pair<double, double> RateFit::intersection(const RateFit& other, Duration noise) const {
  // How much later the other line is than this one, in ps, at this fit's mean byte offset.
  const double time_offset = to_ps(other.origin_ - origin_) + other.mean_ps_ - mean_ps_ -
                             (other.mean_bytes_ - mean_bytes_) * other.ps_per_byte_;
  const double slope_difference = ps_per_byte_ - other.ps_per_byte_;
  return {mean_bytes_ + time_offset / slope_difference, to_ps(noise) / std::abs(slope_difference)};
}

std::vector<RateStep> steps_in(Frames frames, Duration noise) {
  std::vector<std::size_t> bounds = rough_run_boundaries(frames, noise);
  const auto fit_of = [&](std::size_t run) {
    return RateFit(frames.subspan(bounds[run], bounds[run + 1] - bounds[run]));
  };
  // Each pass merges neighbouring runs whose rates agree within the noise, and moves the other
  // boundaries to where the fitted lines intersect. That improves the fits of the next pass.
  for (int pass = 0; pass < 4; ++pass) {
    for (std::size_t run = 1; run + 1 < bounds.size(); ++run) {
      const RateFit before = fit_of(run - 1);
      const RateFit after = fit_of(run);
      if (std::abs(before.rate() - after.rate()) <=
          before.worst_error(noise) + after.worst_error(noise)) {
        bounds.erase(bounds.begin() + static_cast<std::ptrdiff_t>(run--));
        continue;
      }
      bounds[run] = std::clamp(index_at(frames, before.intersection(after, noise).first),
                               bounds[run - 1] + 2, bounds[run + 1] - 2);
    }
  }

  std::vector<RateStep> steps;
  for (std::size_t run = 1; run + 1 < bounds.size(); ++run) {
    RateStep step{fit_of(run - 1), fit_of(run)};
    const auto [bytes, margin] = step.before.intersection(step.after, noise);
    // The rate changed in the gap before the first frame on the new line. After a cut, that frame
    // still leaves at its old time, so it lies at the intersection itself.
    const std::size_t first_new =
        std::clamp<std::size_t>(index_at(frames, bytes - margin), 1, frames.size() - 1);
    // The first frame that is certainly past the intersection.
    const std::size_t past = index_at(frames, bytes + margin);
    step.earliest = frames[first_new - 1];
    step.latest = frames[std::clamp(step.is_decrease() && past > 0 ? past - 1 : past, first_new,
                                    frames.size() - 1)];
    steps.push_back(step);
  }
  return steps;
}

Curve rate_curve(Frames frames, Time origin) {
  constexpr std::int64_t max_points = 400;
  Curve curve{"time_ns", "rate_bps"};
  if (frames.empty()) return curve;
  const Duration min_spacing = (frames.back().at - frames.front().at) / max_points;
  const StreamFrame* from = &frames.front();
  for (const StreamFrame& frame : frames) {
    if (frame.at - from->at <= min_spacing) continue;
    const Rate rate =
        Rate::of({static_cast<std::uint64_t>(frame.bytes - from->bytes)}, frame.at - from->at);
    curve.points.push_back({static_cast<double>((from->at - origin) / 1ns),
                            static_cast<double>(rate.bits_per_second)});
    from = &frame;
  }
  return curve;
}

Evidence evidence_of(const StreamFrame& frame) { return {false, "WRITE", frame.psn, frame.at}; }

}  // namespace rocelab
