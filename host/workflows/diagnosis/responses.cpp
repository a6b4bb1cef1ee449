#include "workflows/diagnosis/responses.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

namespace rocelab {
namespace {

using ResponsePoint = ResponseCurve::Point;

/// Returns the gap between two bands, as a fraction of the larger of the two values that bound the
/// gap. It is zero if the bands overlap.
double relative_gap(const ResponsePoint& one, const ResponsePoint& other) {
  const double below = std::min(one.high, other.high);
  const double above = std::max(one.low, other.low);
  return above > below ? (above - below) / std::max(std::abs(above), std::abs(below)) : 0;
}

/// Writes a coordinate with the unit that ends the name of its axis, such as "time_ns".
std::string coordinate_text(const std::string& axis, double number) {
  if (axis.ends_with("_ns")) return rocelab::to_text(Duration(std::llround(number * 1000)));
  const auto whole = static_cast<std::uint64_t>(std::llround(std::max(number, 0.0)));
  if (axis.ends_with("_bps")) return rocelab::to_text(Rate{whole});
  if (axis.ends_with("_bytes")) return rocelab::to_text(Bytes{whole});
  return fmt::format("{} {:.4g}", axis, number);
}

std::string band_text(const std::string& axis, const ResponsePoint& point) {
  const std::string low = coordinate_text(axis, point.low);
  const std::string high = coordinate_text(axis, point.high);
  return low == high ? low : low + " to " + high;
}

}  // namespace

std::optional<std::string> response_difference(std::span<const ResponseCurve> current,
                                               std::span<const ResponseCurve> earlier) {
  std::optional<std::string> difference;
  double widest_gap = 0;
  for (const ResponseCurve& curve : current) {
    const auto other = std::ranges::find(earlier, curve.stimulus, &ResponseCurve::stimulus);
    if (other == earlier.end()) continue;
    for (const ResponsePoint& point : curve.points) {
      const auto before = std::ranges::find(other->points, point.x, &ResponsePoint::x);
      if (before == other->points.end()) continue;
      const double gap = relative_gap(point, *before);
      if (gap <= std::max({curve.tolerance, other->tolerance, widest_gap})) continue;
      widest_gap = gap;
      difference = fmt::format("its response to \"{}\" differs: at {} it is {}, and was {}",
                               curve.stimulus, coordinate_text(curve.x, point.x),
                               band_text(curve.y, point), band_text(curve.y, *before));
    }
  }
  return difference;
}

}  // namespace rocelab
