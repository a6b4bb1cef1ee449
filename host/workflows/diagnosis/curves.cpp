#include "workflows/diagnosis/curves.hpp"

#include <algorithm>
#include <cmath>

// Curves are compared at two tolerances. They agree if every point of each is within a tight
// tolerance of the other curve. They differ if points lie outside a much wider tolerance. In
// between the result is unclear, because a curve is a single trial, and noise cannot be told from a
// small change.
namespace rocelab {
namespace {

using Point = std::array<double, 2>;

/// How far a point may lie from the other curve along one axis: a fraction of its value, plus a
/// fixed amount.
struct AxisTolerance {
  double share = 0;
  double amount = 0;

  double at(double value) const { return share * std::abs(value) + amount; }
};

struct CurveTolerance {
  AxisTolerance x;
  AxisTolerance y;
};

/// The 90th percentile of the distance between consecutive points along an axis: 0 is x, 1 is y.
double typical_step(const Curve& curve, std::size_t axis) {
  std::vector<double> steps{0};
  for (std::size_t index = 1; index < curve.points.size(); ++index)
    steps.push_back(std::abs(curve.points[index][axis] - curve.points[index - 1][axis]));
  std::ranges::sort(steps);
  return steps[(steps.size() - 1) * 9 / 10];
}

/// Whether each point of the curve is a noisy average over an interval, rather than a single frame.
bool is_sampled(const Curve& curve) { return curve.y == "rate_bps" || curve.y == "share_marked"; }

/// The tolerance of the axis with this key. Each `amount` is in the unit that ends the key. `wide`
/// selects the tolerance beyond which curves differ, instead of the one within which they agree.
AxisTolerance axis_tolerance(const std::string& axis, bool wide, bool through_os) {
  // `through_os` means that the frames passed through an operating system, which blurs their times.
  if (axis.ends_with("_ns")) {
    const AxisTolerance tight = through_os ? AxisTolerance{0.15, 10e6} : AxisTolerance{0.02, 200};
    return wide ? AxisTolerance{tight.share + 0.25, tight.amount + 10e3} : tight;
  }
  if (axis.ends_with("_bytes")) return wide ? AxisTolerance{0.25, 4400} : AxisTolerance{0.05, 1100};
  if (axis == "rate_bps") return {wide ? 0.05 : 1e-5};
  if (axis == "share_marked") return {0, wide ? 0.15 : 0.03};
  return {0, 1e-3};
}

CurveTolerance curve_tolerance(const Curve& one, const Curve& other, bool wide, bool through_os) {
  CurveTolerance allowed{axis_tolerance(one.x, wide, through_os),
                         axis_tolerance(one.y, wide, through_os)};
  if (is_sampled(one)) {
    // Two runs need not sample at the same places, so allow a shift of one sample along x.
    allowed.x.amount += std::max(typical_step(one, 0), typical_step(other, 0));
    // Along y, allow three times the noise between samples. Take the noise of the smoother curve,
    // so that a device cannot pass by becoming erratic.
    allowed.y.amount += 3 * std::min(typical_step(one, 1), typical_step(other, 1));
  }
  return allowed;
}

/// Whether the line through a curve's points crosses the box that `allowed` spans around `point`.
bool passes_near(const Curve& curve, const Point& point, const CurveTolerance& allowed) {
  const auto [x, y] = point;
  for (std::size_t index = 0; index < curve.points.size(); ++index) {
    const Point& from = curve.points[index];
    const Point& to = curve.points[std::min(index + 1, curve.points.size() - 1)];
    // Clip the segment to the box's x range. `low` and `high` then bound its y within that range.
    const double left = std::max(from[0], x - allowed.x.at(x));
    const double right = std::min(to[0], x + allowed.x.at(x));
    if (left > right) continue;
    const double slope = to[0] > from[0] ? (to[1] - from[1]) / (to[0] - from[0]) : 0;
    const auto [low, high] =
        std::minmax({from[1] + slope * (left - from[0]), from[1] + slope * (right - from[0])});
    if (y >= low - allowed.y.at(y) && y <= high + allowed.y.at(y)) return true;
  }
  return false;
}

/// The fraction of the points of `one` that are out of tolerance of `other`. A probe may observe a
/// rate for longer in one run than in another, so sampled curves are compared only where they
/// overlap.
double share_outside(const Curve& one, const Curve& other, const CurveTolerance& allowed) {
  double compared = 0;
  double outside = 0;
  for (const Point& point : one.points) {
    if (is_sampled(one) &&
        (point[0] < other.points.front()[0] || point[0] > other.points.back()[0]))
      continue;
    ++compared;
    outside += passes_near(other, point, allowed) ? 0 : 1;
  }
  return compared > 0 ? outside / compared : 1;
}

double x_span_of(const Curve& curve) { return curve.points.back()[0] - curve.points.front()[0]; }

}  // namespace

CurveMatch match_curves(const Measurement& one, const Measurement& other) {
  const Curve& a = one.curve;
  const Curve& b = other.curve;
  if (a.points.empty() || b.points.empty()) return CurveMatch::unclear;
  if (a.x != b.x || a.y != b.y) return CurveMatch::differ;
  const auto share_apart = [&](bool wide) {
    const CurveTolerance allowed = curve_tolerance(a, b, wide, one.through_os || other.through_os);
    return std::max(share_outside(a, b, allowed), share_outside(b, a, allowed));
  };
  // Noise may put up to 5% of a sampled curve's points outside even the wide tolerance.
  if (share_apart(/*wide=*/true) > (is_sampled(a) ? 0.05 : 0)) return CurveMatch::differ;
  const auto [shorter, longer] = std::minmax({x_span_of(a), x_span_of(b)});
  const bool spans_are_similar = !is_sampled(a) || longer <= 2 * shorter;
  return spans_are_similar && share_apart(false) == 0 ? CurveMatch::agree : CurveMatch::unclear;
}

}  // namespace rocelab
