#include "mechanisms/ecn/probe/curve_search.hpp"

#include <algorithm>
#include <cmath>

#include "mechanisms/ecn/probe/foot_search.hpp"

namespace rocelab {
namespace {

/// A rise of the ramp that is too small to be worth measuring.
constexpr double negligible_rise = 0.004;
/// Enough frames to tell the jump at kmax from the ramp.
constexpr double comparison_frames = 2 * MarkTally::frames_to_classify;

/// Measures the marking curve by holding the queue at chosen depths, which are counted in frames.
///
/// The "foot" is the depth at which marks begin. A depth is "saturated" if every frame is marked
/// there. The "edge" is the last depth on the ramp. Kmax lies within two frames above it, because a
/// switch may or may not count the frame that it is judging. Jitter makes some frames just below
/// the edge meet a saturated depth, which inflates the share of marks there. The "base" is the
/// greatest depth that is free of this effect, and pmax is sampled there.
class CurveSearch {
 public:
  CurveSearch(SteadyQueue& queue, Saturation& saturation, const CurveGoals& goals)
      : queue_(queue), saturation_(saturation), goals_(goals) {}

  CurveBounds run() {
    // The long holds for pmax can show that a depth is saturated after all.
    constexpr int max_passes = 4;
    for (int pass = 1;; ++pass) {
      saturated_ = saturation_.depth();
      edge_ = saturation_.last_unsaturated();
      last_on_ramp_ = saturated_.value_or(edge_ + 1) - 1;
      base_ = edge_ - whole_frames(depth_error().deeper + depth_error().shallower);
      find_foot();
      find_hidden_error();
      if (saturated_ && edge_ - base_ > 1 && depth_error_matters()) {
        find_edge();
        find_foot();
      }
      if (family() != CurveBounds::Family::threshold) sample_top();
      if (saturation_.depth() == saturated_ || pass == max_passes) break;
      saturation_.narrow(saturation_.depth().value_or(0) - 1);
    }
    CurveBounds bounds{.family = family(),
                       .kmin = kmin(),
                       .kmax = kmax(),
                       .pmax = pmax(),
                       .unseen_rise = unseen_rise()};
    if (const std::optional<double> width = saturated_step_width()) {
      bounds.pmax.value = bounds.pmax.high = 1;
      bounds.kmax.value += *width / 2;
      // The width is known to about a quarter.
      bounds.kmax.high += *width * 5 / 4;
    }
    return bounds;
  }

 private:
  /// Rounds an error of the depth up to whole frames. Even a tiny error can swap the order of an
  /// arrival and a departure, so the result is at least 1.
  static int whole_frames(double error) { return static_cast<int>(std::ceil(error + 0.25)); }

  SteadyQueue::DepthError depth_error() const {
    SteadyQueue::DepthError sum = queue_.depth_error();
    sum.deeper += hidden_error_ / 2.0;
    sum.shallower += hidden_error_ / 2.0;
    return sum;
  }

  const MarkTallies& tallies() const { return queue_.tallies(); }
  CurveFoot foot() const { return {tallies(), base_}; }
  MarkTally tally_at(int depth) const { return pool_tallies(tallies(), depth, depth).tally; }
  /// The tally at the base, which is the highest usable point of the ramp. It includes the depths
  /// just below, over which a tester that runs late scatters its frames.
  PooledTally top() const {
    return pool_tallies(tallies(), base_ - static_cast<int>(depth_error().deeper), base_);
  }

  CurveBounds::Family family() const {
    if (!saturated_) return CurveBounds::Family::open_ramp;
    return foot().first_mark() >= base_ ? CurveBounds::Family::threshold
                                        : CurveBounds::Family::ramp;
  }

  /// The mean rise of the ramp for each frame of depth, if it reaches `share` at `depth`.
  double slope_to(double depth, double share) const {
    const CurveFoot start = foot();
    return share / std::max(depth - (start.low() + start.first_mark()) / 2, 1.0);
  }
  double slope() const { return slope_to(top().depth, top().tally.share().value); }
  /// How much the ramp may rise between the base and kmax.
  double unseen_rise() const {
    return saturated_ ? slope() * (last_on_ramp_ + 1.5 - top().depth + depth_error().bias) : 0;
  }

  /// Whether the depths from the base to the edge must be sampled. They must if they may hold the
  /// whole ramp, a noticeable part of its rise, or a noticeable part of kmax.
  bool depth_error_matters() const {
    constexpr double negligible_share_of_kmax = 0.01;
    return foot().first_mark() >= base_ || slope() * (edge_ - base_) > negligible_rise ||
           edge_ - base_ > negligible_share_of_kmax * edge_;
  }

  void find_foot() {
    narrow_foot(queue_, base_,
                {.tolerance = goals_.kmin,
                 .depth_error = depth_error().deeper + depth_error().bias,
                 .needs_ramp_length = saturated_.has_value()});
  }

  /// Returns the share of marks at `depth`, after sampling it if it has too few frames.
  double sampled_share(int depth) {
    if (depth >= 0 && tally_at(depth).frames() < MarkTally::frames_to_classify)
      queue_.sample(depth, comparison_frames);
    return tally_at(depth).share().value;
  }

  /// Lowers the base to allow for errors of the depth that no timestamp shows, as when the switch
  /// updates its counter in batches. Such an error puts the share at the base far above the line of
  /// the ramp, so the base is lowered until its share fits that line.
  void find_hidden_error() {
    constexpr int max_step = 32;
    for (int step = 4; step <= max_step && base_ - step >= foot().first_mark(); step *= 2) {
      const double upper = sampled_share(base_);
      const double lower = sampled_share(base_ - step);
      const double variance = upper * (1 - upper) / std::max(tally_at(base_).frames(), 1.0) +
                              lower * (1 - lower) / std::max(tally_at(base_ - step).frames(), 1.0);
      if (upper - lower <= 2 * step * slope_to(base_ - step, lower) + 4 * std::sqrt(variance))
        return;
      base_ -= step;
      hidden_error_ += step;
    }
  }

  /// Steps up from the base, and puts the edge where the share of marks is halfway between the ramp
  /// and 100%.
  void find_edge() {
    constexpr int max_steps = 16;
    const int last = edge_;
    const int stride = (last - base_) / max_steps + 1;
    const int clearance = (whole_frames(depth_error().deeper) + stride - 1) / stride * stride;
    for (int depth = std::max(base_, 0) + stride; depth <= last; depth += stride) {
      const double below = sampled_share(depth - clearance);
      const double on_ramp = below + slope_to(depth - clearance, below) * clearance;
      if (sampled_share(depth) > (1 + on_ramp) / 2) {
        edge_ = depth - (stride + 1) / 2;
        last_on_ramp_ = depth - 1;
        break;
      }
    }
    base_ = std::max(base_, edge_ - whole_frames(depth_error().deeper) - stride / 2);
  }

  /// Samples the base until pmax is within its tolerance. The unseen rise uses up a part of that
  /// tolerance, and the interval of the base's share must fit in the rest. If the ramp rises
  /// noticeably from the base to the edge, the edge is sampled too.
  void sample_top() {
    const double rise = unseen_rise();
    const bool is_hopeless = rise > (goals_.may_refine ? max_unseen_rise : 2 * goals_.pmax_width);
    const double width =
        is_hopeless ? goals_.pmax_width : std::max(goals_.pmax_width - rise, goals_.pmax_width / 2);
    const auto narrow = [&](int depth, const auto& tally) {
      constexpr int max_rounds = 6;
      for (int round = 0; round < max_rounds && tally().share().width() > width; ++round) {
        queue_.hold(depth, std::clamp(1.05 * tally().frames_for(width) - tally().frames(),
                                      comparison_frames, SteadyQueue::max_hold_frames));
      }
    };
    narrow(base_, [&] { return top().tally; });
    if (slope() * (edge_ - base_) > negligible_rise) narrow(edge_, [&] { return tally_at(edge_); });
  }

  /// Detects a ramp that climbs in equal steps to a pmax of 1, and returns the width of a step. The
  /// last step of such a ramp marks every frame, so no packet shows whether it lies below kmax or
  /// above it. The sign of such a ramp is that the share is flat for one width below the edge, and
  /// then falls by as much as it jumps at the edge.
  std::optional<double> saturated_step_width() {
    // The heights of one step, for ramps of 3 to 40 steps.
    constexpr double highest_step = 0.35;
    constexpr double lowest_step = 0.025;
    const double jump = 1 - top().tally.share().value;
    if (family() != CurveBounds::Family::ramp || jump > highest_step || jump < lowest_step)
      return {};
    if (jump / slope() < 2 * (edge_ - base_) + 1) return {};
    // With this many frames at each depth, the difference of two shares has a standard deviation of
    // a twelfth of the jump.
    const double frames = 288 / jump;
    const auto share_below_edge = [&](double distance) {
      const int depth = std::clamp(static_cast<int>(std::round(edge_ - distance)), 0, base_);
      if (tally_at(depth).frames() < frames)
        queue_.sample(depth, frames - tally_at(depth).frames());
      return tally_at(depth).share().value;
    };
    const double upper = share_below_edge(0);
    const double width = (1 - upper) / slope();
    const auto falls_by = [&](double steps, double distance) {
      return std::abs(upper - share_below_edge(distance) - steps * (1 - upper)) < jump * 0.3;
    };
    if (!falls_by(0, 0.6 * width) || !falls_by(1, 1.5 * width - 0.5)) return {};
    return width;
  }

  Estimate kmin() const {
    const CurveFoot start = foot();
    const SteadyQueue::DepthError error = depth_error();
    const double high = start.first_mark() + 1 + error.deeper;
    const double low = std::max(start.low() - error.bias, 0.0);
    if (family() != CurveBounds::Family::threshold) return {low, (low + high) / 2, high};
    const Estimate end = kmax();
    return {std::min(low, end.low), end.value, std::max(high, end.value)};
  }

  Estimate kmax() const {
    const SteadyQueue::DepthError error = depth_error();
    const double low = std::max(std::min<double>(edge_, base_ + 1) - error.deeper, 0.0);
    if (!saturated_) return {low, low, low};
    double high = *saturated_ + 1 + error.deeper;
    // If the ramp rises all the way to 1, its last percent or two looks saturated, so kmax may lie
    // beyond the first saturated depth.
    const double least_share = tally_at(*saturated_).share().low;
    if (family() == CurveBounds::Family::ramp && slope() > 0 && pmax().high >= least_share)
      high += (1 - least_share) / slope();
    // With no unsaturated depth at all, the edge can be anywhere below the saturated one.
    return {low, std::max(edge_ < 0 ? high / 2 : edge_ + 1.0, low), high};
  }

  /// Estimates pmax by extending the ramp from the base to kmax at its mean slope. The share at the
  /// base is the lower bound. If the share at the edge shows a flatter top, as a stepped ramp has,
  /// the estimate is lowered to match.
  Estimate pmax() const {
    const PooledTally base = top();
    const Estimate share = base.tally.share();
    if (!saturated_) return {share.low, share.value, 1};
    const double rise_to_edge = slope() * (edge_ - base.depth);
    Estimate found{share.low, share.value + rise_to_edge, share.high + unseen_rise()};
    if (rise_to_edge > negligible_rise && tally_at(edge_).is_classified()) {
      const Estimate at_edge = tally_at(edge_).share();
      // With precise timing, the edge's share may still lie on the ramp's line. It is then not
      // inflated by the jump at kmax, and is a lower bound on pmax too.
      if (edge_ - base_ == 1 && at_edge.value <= share.high + rise_to_edge)
        found.low = std::clamp(at_edge.low, share.low, share.low + rise_to_edge);
      found.value = std::clamp(at_edge.value, share.value, found.value);
      found.high = std::min(found.high, at_edge.high + unseen_rise() - rise_to_edge);
    }
    found.value = std::min(found.value + slope() * (0.5 + depth_error().bias), 1.0);
    found.low = std::min(found.low, found.value);
    found.high = std::clamp(found.high, found.value, 1.0);
    // If jitter hides much of the ramp, the slope of what is left says little of its top.
    const double hidden_depths = last_on_ramp_ + depth_error().deeper - base.depth;
    if (depth_error().deeper >= 1 && 2 * hidden_depths > base.depth - foot().first_mark())
      found.high = 1;
    return found;
  }

  SteadyQueue& queue_;
  Saturation& saturation_;
  CurveGoals goals_;
  std::optional<int> saturated_;
  int edge_ = 0;
  int base_ = 0;
  /// The greatest depth that the edge may have. It is `edge_` unless depths were skipped.
  int last_on_ramp_ = 0;
  /// The frames by which `find_hidden_error` has lowered the base.
  int hidden_error_ = 0;
};

}  // namespace

CurveBounds search_curve(SteadyQueue& queue, Saturation& saturation, const CurveGoals& goals) {
  return CurveSearch(queue, saturation, goals).run();
}

}  // namespace rocelab
