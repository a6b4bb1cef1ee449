#include "mechanisms/ecn/probe/mark_tally.hpp"

#include <algorithm>
#include <cmath>

#include "mechanisms/ecn/traits.hpp"

namespace rocelab {
namespace {

/// A share's interval reaches this many standard deviations to each side, for a confidence of
/// 99.95%.
constexpr double share_deviations = 3.5;
/// Seeing no mark rules out a curve under which that had a chance below e^-7, or one in 1,100.
constexpr double min_log_odds = 7;
constexpr int frames_per_block = 128;

template <typename Test>
std::optional<int> first_depth_where(const MarkTallies& tallies, Test holds) {
  for (const auto& [depth, tally] : tallies) {
    if (holds(tally)) return depth;
  }
  return {};
}

}  // namespace

void MarkTally::add(bool marked) {
  ++frames_;
  marks_ += marked ? 1 : 0;
  block_is_marked_ = block_is_marked_ && marked;
  if (++frames_in_block_ < frames_per_block) return;
  ++blocks_;
  marked_blocks_ += block_is_marked_ ? 1 : 0;
  frames_in_block_ = 0;
  block_is_marked_ = true;
}

MarkTally& MarkTally::operator+=(const MarkTally& other) {
  frames_ += other.frames_;
  marks_ += other.marks_;
  blocks_ += other.blocks_;
  marked_blocks_ += other.marked_blocks_;
  return *this;
}

// This is Wilson's score interval, which stays valid for shares near 0 and 1.
Estimate MarkTally::share() const {
  if (frames_ == 0) return {0, 0, 1};
  const double square = share_deviations * share_deviations;
  const double middle = (marks_ + square / 2) / (frames_ + square);
  const double half_width = share_deviations *
                            std::sqrt(marks_ * (frames_ - marks_) / frames_ + square / 4) /
                            (frames_ + square);
  const double value = marks_ / frames_;
  return {std::clamp(middle - half_width, 0.0, value), value,
          std::clamp(middle + half_width, value, 1.0)};
}

double MarkTally::frames_for(double width) const {
  return frames_ * std::pow(share().width() / width, 2);
}

PooledTally pool_tallies(const MarkTallies& tallies, int low, int high) {
  PooledTally pooled{.depth = static_cast<double>(high)};
  for (auto at = tallies.lower_bound(low); at != tallies.end() && at->first <= high; ++at) {
    pooled.tally += at->second;
    pooled.depth += (at->first - pooled.depth) * at->second.frames() / pooled.tally.frames();
  }
  return pooled;
}

std::optional<int> first_marked_depth(const MarkTallies& tallies) {
  return first_depth_where(tallies, [](const MarkTally& tally) { return tally.marks() > 0; });
}

std::optional<int> first_saturated_depth(const MarkTallies& tallies) {
  return first_depth_where(tallies, [](const MarkTally& tally) { return tally.is_saturated(); });
}

CurveFoot::CurveFoot(const MarkTallies& tallies, int ramp_end)
    : first_mark_(first_marked_depth(tallies).value_or(ramp_end + 1)) {
  PooledTally anchor;
  for (auto at = tallies.lower_bound(first_mark_);
       at != tallies.end() && at->first <= ramp_end && anchor.tally.marks() < anchor_marks; ++at) {
    if (at->second.marks() > 0) anchor = pool_tallies(tallies, first_mark_, at->first);
  }
  if (const double marks = anchor.tally.marks(); marks > 0) {
    anchor_depth_ = anchor.depth;
    anchor_share_ = anchor.tally.share().value;
    // The anchor's share is itself uncertain. With n marks behind it, the chance of seeing none
    // where it predicts m is (1 + m/n)^-n, and not e^-m.
    max_missing_marks_ = marks * std::expm1(min_log_odds / marks);
  } else {
    anchor_depth_ = first_mark_;
    anchor_share_ = magnitude(trait::switch_ecn_pmax.range.low).value_or(0);
    max_missing_marks_ = min_log_odds;
  }

  const auto is_excluded = [&](double foot) {
    double predicted = 0;
    for (const auto& [depth, tally] : tallies) {
      if (depth < first_mark_) predicted += tally.frames() * probability(foot, depth);
    }
    return predicted > max_missing_marks_;
  };
  constexpr double precision = 0.01;
  for (double allowed = first_mark_; allowed - low_ > precision;) {
    const double middle = (low_ + allowed) / 2;
    (is_excluded(middle) ? low_ : allowed) = middle;
  }
}

double CurveFoot::probability(double foot, int depth) const {
  return depth <= foot ? 0 : anchor_share_ * (depth - foot) / (anchor_depth_ - foot);
}

double CurveFoot::frames_to_exclude(double foot, int depth) const {
  return max_missing_marks_ / probability(foot, depth);
}

bool marks_fall_with_depth(const MarkTallies& tallies) {
  if (tallies.empty()) return false;
  constexpr int ranges = 16;
  // The share must fall by this much more than the confidence intervals allow. Those assume
  // independent marks, but a dip of the queue affects a whole run of frames.
  constexpr double min_fall = 0.1;
  const int width = tallies.rbegin()->first / ranges + 1;
  double reached = 0;
  for (int range = 0; range < ranges; ++range) {
    const Estimate share =
        pool_tallies(tallies, range * width, (range + 1) * width - 1).tally.share();
    if (share.high < reached - min_fall) return true;
    reached = std::max(reached, share.low);
  }
  return false;
}

}  // namespace rocelab
