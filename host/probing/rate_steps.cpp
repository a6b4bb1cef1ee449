#include "probing/rate_steps.hpp"

#include <algorithm>
#include <cmath>
#include <deque>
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

/// Returns the steady runs, roughly: a run overshoots a small rate change by a few frames.
std::vector<Frames> rough_runs(Frames frames, Duration noise) {
  std::vector<Frames> runs;
  while (frames.size() >= 3) {
    const std::size_t count = steady_run_length(frames, noise);
    if (count >= 3) runs.push_back(frames.first(count));
    frames = frames.subspan(count >= 3 ? count : 1);
  }
  return runs;
}

/// For each frame, returns the longest of the `idle` times of the frames that precede it by at most
/// `reach` bytes. With `backwards`, it looks at the frames that follow instead.
std::vector<double> longest_idle_near(Frames frames, const std::vector<double>& idle,
                                      std::int64_t reach, bool backwards) {
  std::vector<double> longest(frames.size());
  // The frames in reach that no later one exceeds, from the longest idle time to the shortest.
  std::deque<std::size_t> leaders;
  for (std::size_t count = 0; count < frames.size(); ++count) {
    const std::size_t index = backwards ? frames.size() - 1 - count : count;
    while (!leaders.empty() &&
           std::abs(frames[leaders.front()].bytes - frames[index].bytes) > reach)
      leaders.pop_front();
    longest[index] = leaders.empty() ? 0 : idle[leaders.front()];
    while (!leaders.empty() && idle[leaders.back()] <= idle[index]) leaders.pop_back();
    leaders.push_back(index);
  }
  return longest;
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

double counted_rate(Frames frames, Time from, Time until) {
  const Frames inside = frames_between(frames, from, until);
  if (inside.size() < 2) return 0;
  const auto count = static_cast<double>(inside.size());
  const auto bytes = static_cast<double>(inside.back().bytes - inside.front().bytes);
  return 8e12 * bytes * count / (count - 1) / to_ps(until - from);
}

std::vector<StreamFrame> burst_starts(Frames frames, double full_rate, std::int64_t reach) {
  constexpr double least_share_of_longest = 0.3;
  // Timestamps are rounded to picoseconds, so a shorter idle time than this is none.
  constexpr double rounding_ps = 4;
  std::vector<double> idle(frames.size());
  for (std::size_t index = 1; index < frames.size(); ++index) {
    const auto bytes = static_cast<double>(frames[index].bytes - frames[index - 1].bytes);
    const double gap = to_ps(frames[index].at - frames[index - 1].at);
    idle[index] = std::max(gap - 8e12 * bytes / full_rate - rounding_ps, 0.0);
  }
  const std::vector<double> before = longest_idle_near(frames, idle, reach, /*backwards=*/false);
  const std::vector<double> after = longest_idle_near(frames, idle, reach, /*backwards=*/true);
  std::vector<StreamFrame> starts;
  for (std::size_t index = 1; index < frames.size(); ++index) {
    // The shorter side is taken, since the rate may change here. Near an end of the stream, one
    // side may not reach a gap between bursts at all.
    const bool near_front = frames[index].bytes - frames.front().bytes < reach;
    const bool near_back = frames.back().bytes - frames[index].bytes < reach;
    double longest = std::min(before[index], after[index]);
    if (near_front) longest = std::max(longest, after[index]);
    if (near_back) longest = std::max(longest, before[index]);
    if (idle[index] >= least_share_of_longest * longest) starts.push_back(frames[index]);
  }
  return starts;
}

std::optional<double> slowest_rate(Frames frames, Duration stretch) {
  std::optional<double> slowest;
  std::size_t last = 0;
  for (const StreamFrame& first : frames) {
    while (last < frames.size() && frames[last].at - first.at < stretch) ++last;
    if (last == frames.size()) break;
    const double rate = 8e12 * static_cast<double>(frames[last].bytes - first.bytes) /
                        to_ps(frames[last].at - first.at);
    slowest = std::min(slowest.value_or(rate), rate);
  }
  return slowest;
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

Time RateFit::time_at(double bytes) const {
  return origin_ + Duration(std::llround(mean_ps_ + (bytes - mean_bytes_) * ps_per_byte_));
}

std::pair<double, double> RateFit::intersection(const RateFit& other, Duration noise) const {
  // How much later the other line is than this one, in ps, at this fit's mean byte offset.
  const double time_offset = to_ps(other.origin_ - origin_) + other.mean_ps_ - mean_ps_ -
                             (other.mean_bytes_ - mean_bytes_) * other.ps_per_byte_;
  const double slope_difference = ps_per_byte_ - other.ps_per_byte_;
  return {mean_bytes_ + time_offset / slope_difference, to_ps(noise) / std::abs(slope_difference)};
}

std::vector<Frames> steady_runs(Frames frames, Duration noise) {
  std::vector<Frames> runs = rough_runs(frames, noise);
  // Each pass merges neighbouring runs whose rates agree within the noise, and moves the other
  // boundaries to where the fitted lines intersect. That improves the fits of the next pass.
  for (int pass = 0; pass < 3; ++pass) {
    for (std::size_t run = 1; run < runs.size(); ++run) {
      Frames& first = runs[run - 1];
      Frames& second = runs[run];
      const RateFit before(first);
      const RateFit after(second);
      const Frames both(first.begin(), second.end());
      if (std::abs(before.rate() - after.rate()) <=
          before.worst_error(noise) + after.worst_error(noise)) {
        first = both;
        runs.erase(runs.begin() + static_cast<std::ptrdiff_t>(run--));
        continue;
      }
      const std::size_t boundary = std::clamp<std::size_t>(
          index_at(both, before.intersection(after, noise).first), 3, both.size() - 3);
      // Frames between the two runs stay in neither.
      const bool are_adjacent = first.size() + second.size() == both.size();
      first = both.first(are_adjacent ? boundary : std::min(boundary, first.size()));
      if (are_adjacent) second = both.subspan(boundary);
    }
  }
  return runs;
}

std::vector<RateStep> steps_between(std::span<const Frames> runs, Frames frames, Duration noise) {
  std::vector<RateStep> steps;
  for (std::size_t run = 1; run < runs.size(); ++run) {
    RateStep step{RateFit(runs[run - 1]), RateFit(runs[run])};
    const auto [bytes, margin] = step.before.intersection(step.after, noise);
    // The rate changed in a gap next to the intersection, or among frames that are in neither run.
    const double from =
        std::min(bytes - margin, static_cast<double>(runs[run - 1].back().bytes + 1));
    const double until = std::max(bytes + margin, static_cast<double>(runs[run].front().bytes));
    step.earliest = frames[std::max<std::size_t>(index_at(frames, from), 1) - 1];
    step.latest = frames[std::min(index_at(frames, until), frames.size() - 1)];
    step.likely = std::clamp(step.before.time_at(bytes), step.earliest.at, step.latest.at);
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
