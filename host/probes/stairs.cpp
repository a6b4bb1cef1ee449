#include "probes/stairs.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace rocelab {
namespace {

using Beats = std::span<const Beat>;

double ps(Duration time) { return static_cast<double>(time.count()); }

/// How many of the first beats one line from the first can pass within `noise` of.
std::size_t steady_run(Beats beats, Duration noise) {
  double least = 0;
  double most = std::numeric_limits<double>::max();
  std::size_t count = 1;
  for (; count < beats.size(); ++count) {
    const auto bytes = static_cast<double>(beats[count].bytes - beats[0].bytes);
    const Duration time = beats[count].at - beats[0].at;
    least = std::max(least, ps(time - noise) / bytes);
    most = std::min(most, ps(time + noise) / bytes);
    if (least > most) break;
  }
  return count;
}

/// Where each steady run begins, and where the last ends. A run goes on for a few beats past a
/// shallow step, so these are only near the steps.
std::vector<std::size_t> rough_bounds(Beats beats, Duration noise) {
  std::vector<std::size_t> bounds{0};
  while (bounds.back() + 3 <= beats.size()) {
    const std::size_t count = steady_run(beats.subspan(bounds.back()), noise);
    if (count < 3) break;
    bounds.push_back(bounds.back() + count);
  }
  return bounds;
}

/// The first beat that has at least these bytes before it.
std::size_t index_at(Beats beats, double bytes) {
  const auto place = [](const Beat& beat) { return static_cast<double>(beat.bytes); };
  return std::ranges::lower_bound(beats, bytes, {}, place) - beats.begin();
}

}  // namespace

Beats beats_between(Beats beats, Time from, Time until) {
  return {std::ranges::lower_bound(beats, from, {}, &Beat::at),
          std::ranges::lower_bound(beats, std::max(from, until), {}, &Beat::at)};
}

Slope::Slope(Beats beats) : origin_(beats.front().at) {
  const auto count = static_cast<double>(beats.size());
  std::int64_t bytes = 0;
  for (const Beat& beat : beats) {
    bytes += beat.bytes - beats.front().bytes;
    mean_ps_ += ps(beat.at - origin_);
  }
  mean_bytes_ = static_cast<double>(beats.front().bytes) + static_cast<double>(bytes) / count;
  mean_ps_ /= count;
  const auto centred = [&](const Beat& beat) {
    return std::pair{static_cast<double>(beat.bytes) - mean_bytes_,
                     ps(beat.at - origin_) - mean_ps_};
  };
  double products = 0;
  for (const Beat& beat : beats) {
    const auto [x, y] = centred(beat);
    squares_ += x * x;
    deviations_ += std::abs(x);
    products += x * y;
  }
  ps_per_byte_ = products / squares_;
  double earliest = 0;
  double latest = 0;
  for (const Beat& beat : beats) {
    const auto [x, y] = centred(beat);
    earliest = std::min(earliest, y - x * ps_per_byte_);
    latest = std::max(latest, y - x * ps_per_byte_);
  }
  roughness_ = Duration(std::llround(latest - earliest));
}

double Slope::error(Duration noise) const {
  return rate() * ps(noise) / std::sqrt(12 * squares_) / ps_per_byte_;
}

double Slope::worst_error(Duration noise) const {
  return rate() * ps(noise) / 2 * deviations_ / squares_ / ps_per_byte_;
}

std::pair<double, double> Slope::crossing(const Slope& other, Duration noise) const {
  const double apart = ps(other.origin_ - origin_) + other.mean_ps_ - mean_ps_ -
                       (other.mean_bytes_ - mean_bytes_) * other.ps_per_byte_;
  const double closing = ps_per_byte_ - other.ps_per_byte_;
  return {mean_bytes_ + apart / closing, ps(noise) / std::abs(closing)};
}

std::vector<Step> steps_in(Beats beats, Duration noise) {
  std::vector<std::size_t> bounds = rough_bounds(beats, noise);
  const auto slope_of = [&](std::size_t run) {
    return Slope(beats.subspan(bounds[run], bounds[run + 1] - bounds[run]));
  };
  // Each pass moves the bounds to where the lines cross, which makes the next lines truer.
  for (int pass = 0; pass < 4; ++pass) {
    for (std::size_t run = 1; run + 1 < bounds.size(); ++run) {
      const Slope before = slope_of(run - 1);
      const Slope after = slope_of(run);
      if (std::abs(before.rate() - after.rate()) <=
          before.worst_error(noise) + after.worst_error(noise)) {
        bounds.erase(bounds.begin() + static_cast<std::ptrdiff_t>(run--));
        continue;
      }
      bounds[run] = std::clamp(index_at(beats, before.crossing(after, noise).first),
                               bounds[run - 1] + 2, bounds[run + 1] - 2);
    }
  }

  std::vector<Step> steps;
  for (std::size_t run = 1; run + 1 < bounds.size(); ++run) {
    Step step{slope_of(run - 1), slope_of(run)};
    const auto [bytes, either_way] = step.before.crossing(step.after, noise);
    // The change came in the gap before the first frame on the new line. After a cut that frame
    // still keeps its time, and so is where the lines cross.
    const std::size_t first =
        std::clamp<std::size_t>(index_at(beats, bytes - either_way), 1, beats.size() - 1);
    const std::size_t past = index_at(beats, bytes + either_way);
    step.earliest = beats[first - 1];
    step.latest =
        beats[std::clamp(step.down() && past > 0 ? past - 1 : past, first, beats.size() - 1)];
    steps.push_back(step);
  }
  return steps;
}

Curve rate_curve(Beats beats, Time origin) {
  constexpr std::int64_t points = 400;
  Curve curve{"time_ns", "rate_bps"};
  if (beats.empty()) return curve;
  const Duration least = (beats.back().at - beats.front().at) / points;
  const Beat* from = &beats.front();
  for (const Beat& beat : beats) {
    if (beat.at - from->at <= least) continue;
    const Rate rate =
        Rate::of({static_cast<std::uint64_t>(beat.bytes - from->bytes)}, beat.at - from->at);
    curve.points.push_back({static_cast<double>((from->at - origin) / 1ns),
                            static_cast<double>(rate.bits_per_second)});
    from = &beat;
  }
  return curve;
}

Evidence evidence_of(const Beat& beat) { return {false, "WRITE", beat.psn, beat.at}; }

}  // namespace rocelab
