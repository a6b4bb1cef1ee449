#include <algorithm>
#include <cmath>

#include "mechanisms/pfc/probe/experiments.hpp"
#include "mechanisms/pfc/probe/lossless_class.hpp"
#include "mechanisms/pfc/traits.hpp"

// A switch with dynamic thresholds pauses a port at q = alpha * (shared - q - other), where `other`
// is what the other ports hold. So q falls along a line against `other`, with a slope of
// alpha / (1 + alpha). That slope is the same in frames of any size as it is in buffer cells.
namespace rocelab {
namespace {

/// Half of the smallest alpha that switches offer. A smaller one is reported as a static threshold.
constexpr double least_alpha = 1.0 / 256;
/// If the threshold seems static, shorter frames are tried until alpha is certainly below this.
constexpr double negligible_alpha = least_alpha / 2;
/// Shorter frames are not tried if the XOFF threshold would be more frames than this.
constexpr std::size_t max_threshold_frames = 16'384;

/// The result with one size of frame.
struct AlphaEstimate {
  Measurement alpha;
  /// Whether shorter frames would add nothing of use.
  bool is_final = false;
  /// The XOFF threshold of an otherwise empty switch, in those frames.
  std::size_t threshold_frames = 0;
};

double alpha_of_slope(double slope) { return slope / (1 - slope); }
double middle_of(const XoffThreshold& xoff) {
  return static_cast<double>(xoff.depth.low + xoff.depth.high) / 2;
}
/// The most by which `middle_of` can be in error.
double error_of(const XoffThreshold& xoff) {
  return static_cast<double>(xoff.depth.high - xoff.depth.low) / 2;
}

double largest_alpha() { return std::get<Share>(trait::switch_buffer_alpha.range.high).value; }

/// How far the threshold falls for each frame that the other port holds.
struct ThresholdSlope {
  double low = 0;
  double value = 0;
  double high = 0;
};

/// Returns the slope of the line through the thresholds at a light and a heavy load of the other
/// port. Returns nothing if the threshold at the load `between` them is not on that line. A switch
/// may round its free buffer, so with `allows_rounding` a small deviation only widens the interval.
std::optional<ThresholdSlope> slope_through(const XoffThreshold& light,
                                            const XoffThreshold& between,
                                            const XoffThreshold& heavy, bool allows_rounding) {
  const auto load_past_light = [&](const XoffThreshold& xoff) {
    return static_cast<double>(xoff.reverse_depth) - static_cast<double>(light.reverse_depth);
  };
  const double span = load_past_light(heavy);
  if (span <= 0) return {};
  const double fall = middle_of(light) - middle_of(heavy);
  const double predicted = middle_of(light) - fall / span * load_past_light(between);
  const double counting_error = error_of(light) + error_of(heavy);
  const double deviation = std::max(
      std::abs(predicted - middle_of(between)) - counting_error / 2 - error_of(between), 0.0);
  // Rounding may explain a deviation of one frame, plus this share of the threshold's fall.
  constexpr double max_rounding = 0.03;
  if (deviation > (allows_rounding ? 1 + max_rounding * fall : 0)) return {};
  const auto slope_of = [&](double frames) { return std::max(frames, 0.0) / span; };
  const double error = counting_error + 2 * deviation;
  return ThresholdSlope{slope_of(fall - error), slope_of(fall), slope_of(fall + error)};
}

/// Measures alpha with frames of one size.
class AlphaTrials {
 public:
  /// `paused` is a trial of `fill_until_xoff` in which the switch sent XOFF.
  AlphaTrials(SwitchPath& path, const SwitchTrial& paused)
      : path_(path), size_(paused.size), alone_(find_xoff_threshold(path, paused)) {
    add_to_curve(alone_);
  }

  /// Compares the threshold of an empty switch with that under a heavy load from the other port.
  /// That load stays just below the other port's own threshold, since further frames would go to
  /// its headroom and not to the shared buffer. The load is halved if the switch has no room for
  /// it.
  AlphaEstimate measure() {
    constexpr std::size_t fewest_frames = 4;
    for (std::size_t max_load = alone_.depth.low * 7 / 8;
         max_load >= std::max(alone_.depth.low / 8, fewest_frames); max_load /= 2) {
      const std::optional<XoffThreshold> heavy = threshold_under_load(max_load);
      if (!heavy) continue;
      if (heavy->depth.low > alone_.depth.high) throw not_a_line();
      return heavy->depth.high >= alone_.depth.high ? static_threshold(*heavy)
                                                    : dynamic_threshold(*heavy, max_load);
    }
    throw OutOfReach("the switch did not hold frames from both of the tester's ports without loss");
  }

 private:
  /// Finds the XOFF threshold while the switch holds this many frames from the other port. Returns
  /// nothing if it does not hold them in its shared buffer, or then drops instead of pausing.
  std::optional<XoffThreshold> threshold_under_load(std::size_t reverse_frames) {
    constexpr std::size_t spare_frames = 8;
    const BufferFill fill =
        fill_while_paused(path_, {size_, alone_.frames + spare_frames, reverse_frames});
    const SwitchTrial& trial = fill.trial;
    const bool was_paused_alone =
        trial.reverse.xoff_at && *trial.reverse.xoff_at < trial.frames.front().sent;
    if (!trial.xoff_at || was_paused_alone || fill.reverse_depth == 0 ||
        trial.reverse.arrivals.size() < reverse_frames)
      return {};
    XoffThreshold found = find_xoff_threshold(path_, trial);
    add_to_curve(found);
    return found;
  }

  AlphaEstimate static_threshold(const XoffThreshold& heavy) const {
    const double max_fall = error_of(alone_) + error_of(heavy);
    const double max_alpha = alpha_of_slope(std::min(
        max_fall / static_cast<double>(std::max<std::size_t>(heavy.reverse_depth, 1)), 0.5));
    return {result(0, 0, max_alpha < least_alpha ? 0 : max_alpha, heavy),
            max_alpha < negligible_alpha, alone_.depth.high};
  }

  /// The line is drawn through two loads of the other port, and tested at a third between them. No
  /// load is zero, because a port's first frames may go to a reserve or an egress FIFO. If the test
  /// fails, the reserve may be a large one, so the upper half of the line is tried alone.
  AlphaEstimate dynamic_threshold(const XoffThreshold& heavy, std::size_t max_load) {
    std::size_t load = max_load * 2 / 7;
    std::optional<XoffThreshold> light = threshold_under_load(load);
    for (int tries = 0; tries < 2 && light; ++tries) {
      load = (load + max_load) / 2;
      std::optional<XoffThreshold> between = threshold_under_load(load);
      if (!between) break;
      if (const std::optional<ThresholdSlope> slope =
              slope_through(*light, *between, heavy, /*allows_rounding=*/tries > 0))
        return estimate_from(*slope, heavy);
      light = std::move(between);
    }
    throw not_a_line();
  }

  AlphaEstimate estimate_from(const ThresholdSlope& slope, const XoffThreshold& heavy) const {
    if (slope.high >= 1) {
      // A slope of 1 means an infinite alpha, so only a lower bound can be given. If even that is
      // out of range, this may be a static threshold in a buffer that has run out.
      if (slope.low >= 1 || alpha_of_slope(slope.low) > largest_alpha()) throw not_a_line();
      const double low = alpha_of_slope(slope.low);
      Measurement bound = result(low, low, low, heavy);
      bound.value = bound.interval.low;
      bound.interval.high = Beyond{};
      return {bound, false, alone_.depth.high};
    }
    const double low = alpha_of_slope(slope.low);
    const double high = alpha_of_slope(slope.high);
    return {result(low, alpha_of_slope(slope.value), high, heavy),
            high - low <= path_.rig().tolerance(trait::switch_buffer_alpha).at(low),
            alone_.depth.high};
  }

  Measurement result(double low, double value, double high, const XoffThreshold& heavy) const {
    // A twin can take only values in the trait's range, so clamp the value if the interval allows
    // it.
    if (low <= largest_alpha()) value = std::min(value, largest_alpha());
    constexpr double scale = 1e6;
    Measurement alpha{.value = Share{std::round(value * scale) / scale},
                      .interval = {Share{std::floor(low * scale) / scale},
                                   Share{std::ceil(high * scale) / scale}},
                      .evidence = alone_.evidence,
                      .curve = curve_};
    alpha.evidence.insert(alpha.evidence.end(), heavy.evidence.begin(), heavy.evidence.end());
    return alpha;
  }

  Unmeasurable not_a_line() const {
    return Unmeasurable(
        "the pause threshold changes with what another port holds, but not as a multiple of the "
        "free buffer does",
        Absence::unknown_behaviour, curve_);
  }

  void add_to_curve(const XoffThreshold& xoff) {
    curve_.points.push_back(
        {static_cast<double>(xoff.reverse_depth * size_), middle_of(xoff) * size_});
    std::ranges::sort(curve_.points);
  }

  SwitchPath& path_;
  /// The size of every frame in bytes, including the FCS.
  std::uint32_t size_;
  /// The threshold of an otherwise empty switch.
  XoffThreshold alone_;
  Curve curve_{"other_port_bytes", "pfc_xoff_bytes"};
};

}  // namespace

/// Each threshold is known to one frame. That is too coarse for a small buffer, or for a slope near
/// 0 or 1, so the trials are then repeated with frames of a quarter of the size.
Fingerprint measure_buffer_alpha(Rig& network_switch) {
  SwitchPath path(network_switch);
  const BufferFill first = use_lossless_class(path);
  if (!first.trial.xoff_at) throw OutOfReach("the switch did not pause the tester at any depth");
  AlphaEstimate estimate = AlphaTrials(path, first.trial).measure();
  const std::uint32_t smallest = path.sizes().smallest;
  for (std::uint32_t size = path.sizes().largest;
       !estimate.is_final && size > smallest &&
       4 * estimate.threshold_frames <= max_threshold_frames;) {
    // Frames grow in steps of four bytes.
    size = smallest + (std::max(size / 4, smallest) - smallest) / 4 * 4;
    const BufferFill fill = fill_until_xoff(path, size);
    // A switch may run out of frame descriptors before short frames reach its threshold.
    if (!fill.trial.xoff_at) break;
    estimate = AlphaTrials(path, fill.trial).measure();
  }
  return {{trait::switch_buffer_alpha, estimate.alpha}};
}

}  // namespace rocelab
