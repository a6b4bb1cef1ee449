#include "diagnosis/curves.hpp"

#include <algorithm>
#include <cmath>

// Two curves are held against each other twice. They agree if every point of each lies within a
// tight allowance of the other's line. They differ if points lie outside a far wider one. A curve
// is a single trial, so between the two, noise and a small change cannot be told apart.
namespace rocelab {
namespace {

using Point = std::array<double, 2>;

/// How far a point may lie from the other curve along one axis.
struct Slack {
  double share = 0;
  double amount = 0;

  double at(double value) const { return share * std::abs(value) + amount; }
};

struct CurveSlack {
  Slack x;
  Slack y;
};

/// The step from one point to the next along an axis, that nine in ten do not exceed.
double usual_step(const Curve& curve, std::size_t axis) {
  std::vector<double> steps{0};
  for (std::size_t index = 1; index < curve.points.size(); ++index)
    steps.push_back(std::abs(curve.points[index][axis] - curve.points[index - 1][axis]));
  std::ranges::sort(steps);
  return steps[(steps.size() - 1) * 9 / 10];
}

/// Each point of such a curve is a noisy mean over a stretch, and not one frame.
bool is_sampled(const Curve& curve) { return curve.y == "rate_bps" || curve.y == "share_marked"; }

Slack slack_of(const std::string& axis, bool wide, bool through_os) {
  if (axis.ends_with("_ns")) {
    const Slack tight = through_os ? Slack{0.15, 10e6} : Slack{0.02, 200};
    return wide ? Slack{tight.share + 0.25, tight.amount + 10e3} : tight;
  }
  if (axis.ends_with("_bytes")) return wide ? Slack{0.25, 4400} : Slack{0.05, 1100};
  if (axis == "rate_bps") return {wide ? 0.05 : 1e-5};
  if (axis == "share_marked") return {0, wide ? 0.15 : 0.03};
  return {0, 1e-3};
}

CurveSlack slack_between(const Curve& one, const Curve& other, bool wide, bool through_os) {
  CurveSlack slack{slack_of(one.x, wide, through_os), slack_of(one.y, wide, through_os)};
  if (is_sampled(one)) {
    slack.x.amount += std::max(usual_step(one, 0), usual_step(other, 0));
    // The quieter curve sets this, so that a device cannot pass by becoming erratic.
    slack.y.amount += 3 * std::min(usual_step(one, 1), usual_step(other, 1));
  }
  return slack;
}

/// Whether the line through a curve's points passes through the box around `point`.
bool passes_near(const Curve& curve, const Point& point, const CurveSlack& slack) {
  const auto [x, y] = point;
  for (std::size_t index = 0; index < curve.points.size(); ++index) {
    const Point& from = curve.points[index];
    const Point& to = curve.points[std::min(index + 1, curve.points.size() - 1)];
    const double left = std::max(from[0], x - slack.x.at(x));
    const double right = std::min(to[0], x + slack.x.at(x));
    if (left > right) continue;
    const double slope = to[0] > from[0] ? (to[1] - from[1]) / (to[0] - from[0]) : 0;
    const auto [low, high] =
        std::minmax({from[1] + slope * (left - from[0]), from[1] + slope * (right - from[0])});
    if (y >= low - slack.y.at(y) && y <= high + slack.y.at(y)) return true;
  }
  return false;
}

/// The share of the points of `one` that lie away from `other`. An experiment may watch a rate for
/// longer in one run than in another, so sampled curves are compared only where both have points.
double share_apart(const Curve& one, const Curve& other, const CurveSlack& slack) {
  double compared = 0;
  double apart = 0;
  for (const Point& point : one.points) {
    if (is_sampled(one) &&
        (point[0] < other.points.front()[0] || point[0] > other.points.back()[0]))
      continue;
    ++compared;
    apart += passes_near(other, point, slack) ? 0 : 1;
  }
  return compared > 0 ? apart / compared : 1;
}

double length_of(const Curve& curve) { return curve.points.back()[0] - curve.points.front()[0]; }

}  // namespace

CurveMatch match_curves(const Measurement& one, const Measurement& other) {
  const Curve& a = one.curve;
  const Curve& b = other.curve;
  if (a.points.empty() || b.points.empty()) return CurveMatch::unclear;
  if (a.x != b.x || a.y != b.y) return CurveMatch::differ;
  const auto apart = [&](bool wide) {
    const CurveSlack slack = slack_between(a, b, wide, one.through_os || other.through_os);
    return std::max(share_apart(a, b, slack), share_apart(b, a, slack));
  };
  if (apart(true) > (is_sampled(a) ? 0.05 : 0)) return CurveMatch::differ;
  const auto [shorter, longer] = std::minmax({length_of(a), length_of(b)});
  const bool cover_the_same = !is_sampled(a) || longer <= 2 * shorter;
  return cover_the_same && apart(false) == 0 ? CurveMatch::agree : CurveMatch::unclear;
}

}  // namespace rocelab
