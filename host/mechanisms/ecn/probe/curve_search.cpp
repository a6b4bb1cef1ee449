#include "mechanisms/ecn/probe/curve_search.hpp"

#include <algorithm>
#include <cmath>

namespace rocelab {
namespace {

/// The most frames for one hold, and for the whole search for kmin.
constexpr double max_hold_frames = 100'000;
constexpr double max_foot_frames = 12e6;
/// A rise of the ramp that is too small to be worth measuring.
constexpr double negligible_rise = 0.004;

/// A queue's depth is a whole number of frames, and a switch may or may not count the frame that it
/// is judging. So kmax lies within two frames above the last depth on the ramp, which is the
/// "edge". Jitter mixes the certain marks beyond the edge into the depths just below it. The "base"
/// is the greatest depth that is free of those, and pmax is sampled there.
class CurveSearch {
 public:
  CurveSearch(SteadyQueue& queue, Saturation& saturation, const CurveGoals& goals)
      : queue_(queue), saturation_(saturation), goals_(goals) {}

  CurveBounds run() {
    // The long holds for pmax can show that a depth is saturated after all.
    constexpr int max_passes = 4;
    for (int pass = 1;; ++pass) {
      saturated_ = saturation_.depth();
      const SteadyQueue::Blur blur = queue_.blur();
      edge_ = saturation_.last_unsaturated();
      last_on_ramp_ = saturated_.value_or(edge_ + 1) - 1;
      base_ = saturated_ ? edge_ - whole_frames(blur.deeper + blur.shallower) : edge_;
      find_foot();
      if (edge_ - base_ > 1 && blur_matters()) {
        find_edge();
        find_foot();
      }
      if (family() != CurveBounds::Family::threshold) sample_top();
      if (saturation_.depth() == saturated_ || pass == max_passes) break;
      saturation_.narrow(saturation_.depth().value_or(0) - 1);
    }
    return {.family = family(),
            .kmin = kmin(),
            .kmax = kmax(),
            .pmax = pmax(),
            .unseen_rise = unseen_rise()};
  }

 private:
  /// Rounds a blur up. Even a tiny one can move a frame across a departure, so the result is at
  /// least 1.
  static int whole_frames(double blur) { return static_cast<int>(std::ceil(blur + 0.25)); }

  const MarkTallies& tallies() const { return queue_.tallies(); }
  CurveFoot foot() const { return {tallies(), base_}; }
  MarkTally tally_at(int depth) const { return pool_tallies(tallies(), depth, depth).tally; }
  /// The frames at the base. A tester that runs late scatters them over the nearby depths.
  PooledTally top() const {
    return pool_tallies(tallies(), base_ - static_cast<int>(queue_.blur().deeper), base_);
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
  double unseen_rise() const {
    return saturated_ ? slope() * (last_on_ramp_ + 1.5 - top().depth + queue_.blur().bias) : 0;
  }

  bool blur_matters() const {
    constexpr double negligible_share_of_kmax = 0.01;
    return foot().first_mark() >= base_ || slope() * (edge_ - base_) > negligible_rise ||
           edge_ - base_ > negligible_share_of_kmax * edge_;
  }

  /// The width, in frames, to which the foot must be narrowed.
  double allowed_foot_width(const CurveFoot& start) const {
    const SteadyQueue::Blur blur = queue_.blur();
    // The slope needs the ramp's length, and so does the test for a threshold.
    double width = (base_ - start.low()) / 4;
    if (goals_.kmin) {
      const double tolerance = 0.98 * goals_.kmin->at(start.low() * queue_.size()) / queue_.size();
      width = std::min(width, std::max(tolerance - 1 - blur.deeper - blur.bias, tolerance / 3));
    }
    // Only whole depths can be sampled, so a width near one frame would take endless frames.
    return std::max(width, 1.5);
  }

  /// Samples the base until it has enough marks to anchor the foot, or so many frames without one
  /// that there can be no ramp.
  void find_anchor() {
    constexpr double frames_to_exclude_ramp = 16'000;
    for (double frames = MarkTally::frames_to_classify; base_ >= 0; frames *= 2) {
      const double marks = pool_tallies(tallies(), 0, base_).tally.marks();
      const double limit = marks == 0 ? frames_to_exclude_ramp : 2 * max_hold_frames;
      const double sent = top().tally.frames();
      if ((marks >= CurveFoot::anchor_marks && sent >= MarkTally::frames_to_classify / 2) ||
          sent >= limit || !queue_.sample(base_, std::min(frames, max_hold_frames)))
        return;
    }
  }

  /// Each round samples a third of the way down the foot's interval. A mark there lowers the upper
  /// bound, and otherwise the frames raise the lower bound.
  void find_foot() {
    find_anchor();
    for (double spent = 0; spent < max_foot_frames;) {
      const CurveFoot start = foot();
      const double width = start.first_mark() - start.low();
      const double allowed = allowed_foot_width(start);
      if (width <= allowed || start.first_mark() > base_) return;
      const int depth = start.first_mark() - std::max(static_cast<int>(width / 3), 1);
      const double goal = std::min((start.low() + depth) / 2, start.first_mark() - 0.95 * allowed);
      const double frames =
          std::clamp(start.frames_to_exclude(goal, depth) - tally_at(depth).frames(),
                     MarkTally::frames_to_classify, max_hold_frames);
      if (!queue_.sample(depth, frames)) return;
      spent += frames + 2 * depth + queue_.settling();
    }
  }

  /// Steps through the blurred depths, and puts the edge where half of the jump to certain marking
  /// has shown.
  void find_edge() {
    constexpr int max_steps = 16;
    const int last = edge_;
    const int stride = (last - base_) / max_steps + 1;
    const int clearance = (whole_frames(queue_.blur().deeper) + stride - 1) / stride * stride;
    const auto share_at = [&](int depth) {
      constexpr double frames = 2 * MarkTally::frames_to_classify;
      if (depth >= 0 && tally_at(depth).frames() < frames / 2) queue_.sample(depth, frames);
      return tally_at(depth).share().value;
    };
    for (int depth = std::max(base_, 0) + stride; depth <= last; depth += stride) {
      const double below = share_at(depth - clearance);
      const double on_ramp = below + slope_to(depth - clearance, below) * clearance;
      if (share_at(depth) > (1 + on_ramp) / 2) {
        edge_ = depth - (stride + 1) / 2;
        last_on_ramp_ = depth - 1;
        break;
      }
    }
    base_ = std::max(base_, edge_ - whole_frames(queue_.blur().deeper) - stride / 2);
  }

  /// Samples the base until the interval of its share fits in what the unseen rise leaves of the
  /// tolerance. If that rise is not negligible, it also samples the edge.
  void sample_top() {
    const double rise = unseen_rise();
    const bool is_hopeless = rise > (goals_.may_refine ? max_unseen_rise : 2 * goals_.pmax_width);
    const double width =
        is_hopeless ? goals_.pmax_width : std::max(goals_.pmax_width - rise, goals_.pmax_width / 2);
    const auto narrow = [&](int depth, const auto& tally) {
      constexpr int max_rounds = 6;
      for (int round = 0; round < max_rounds && tally().share().width() > width; ++round) {
        queue_.hold(depth, std::clamp(1.05 * tally().frames_for(width) - tally().frames(),
                                      2 * MarkTally::frames_to_classify, max_hold_frames));
      }
    };
    narrow(base_, [&] { return top().tally; });
    if (slope() * (edge_ - base_) > negligible_rise) narrow(edge_, [&] { return tally_at(edge_); });
  }

  Estimate kmin() const {
    const CurveFoot start = foot();
    const SteadyQueue::Blur blur = queue_.blur();
    const double high = start.first_mark() + 1 + blur.deeper;
    const double low = std::max(start.low() - blur.bias, 0.0);
    if (family() != CurveBounds::Family::threshold) return {low, (low + high) / 2, high};
    const Estimate end = kmax();
    return {std::min(low, end.low), end.value, std::max(high, end.value)};
  }

  Estimate kmax() const {
    const SteadyQueue::Blur blur = queue_.blur();
    const double low = std::max(std::min<double>(edge_, base_ + 1) - blur.deeper, 0.0);
    if (!saturated_) return {low, low, low};
    double high = *saturated_ + 1 + blur.deeper;
    // If the ramp rises all the way to 1, its last percent or two passes for saturated.
    const double least_share = tally_at(*saturated_).share().low;
    if (family() == CurveBounds::Family::ramp && slope() > 0 && pmax().high >= least_share)
      high += (1 - least_share) / slope();
    // With no unsaturated depth at all, the edge can be anywhere below the saturated one.
    return {low, std::max(edge_ < 0 ? high / 2 : edge_ + 1.0, low), high};
  }

  /// The share at the base is a lower bound. The ramp is taken to go on at its mean slope from
  /// there, unless the share at the edge shows that it is flatter, as the top step of a staircase
  /// is.
  Estimate pmax() const {
    const PooledTally base = top();
    const Estimate share = base.tally.share();
    if (!saturated_) return {share.low, share.value, 1};
    const double rise_to_edge = slope() * (edge_ - base.depth);
    Estimate found{share.low, share.value + rise_to_edge, share.high + unseen_rise()};
    if (rise_to_edge > negligible_rise && tally_at(edge_).is_classified()) {
      const Estimate at_edge = tally_at(edge_).share();
      found.value = std::clamp(at_edge.value, share.value, found.value);
      found.high = std::min(found.high, at_edge.high + unseen_rise() - rise_to_edge);
    }
    found.value = std::min(found.value + slope() / 2, 1.0);
    found.high = std::clamp(found.high, found.value, 1.0);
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
};

}  // namespace

CurveBounds search_curve(SteadyQueue& queue, Saturation& saturation, const CurveGoals& goals) {
  return CurveSearch(queue, saturation, goals).run();
}

}  // namespace rocelab
