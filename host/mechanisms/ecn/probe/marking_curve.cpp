#include "mechanisms/ecn/probe/marking_curve.hpp"

#include <algorithm>
#include <cmath>

#include <boost/math/tools/minima.hpp>

#include "mechanisms/ecn/traits.hpp"

namespace rocelab {
namespace {

/// A curve is ruled out when its log-likelihood is this far below the best. That equals 3.7
/// standard deviations or, for a bound that rests on seeing no mark, a chance of one in a thousand.
constexpr double max_likelihood_drop = 7;

/// The frames sent at about one queue depth (in bytes), and how many of them were marked.
struct Bin {
  double depth = 0;
  double frames = 0;
  double marks = 0;
};

/// The counts, split at `top`, which is the greatest depth at which a frame went unmarked.
struct Bins {
  double top = 0;
  /// The bins up to `top`, where the marking probability may still be rising.
  std::vector<Bin> ramp;
  /// The bins deeper than `top`, in which every frame was marked.
  std::vector<Bin> above;
  /// The smallest depth on the ramp at which a frame was marked. It exceeds `top` if there is none.
  double first_mark = 0;
};

/// Merges neighbouring bins to make the fit faster. Bins stay narrow near the two ends of the ramp,
/// where the exact depth matters.
std::vector<Bin> merged(const std::vector<Bin>& bins, double first_mark, double top) {
  std::vector<Bin> result;
  double merge_up_to = -1;
  for (const Bin& bin : bins) {
    if (bin.depth > merge_up_to) {
      // A merged bin spans an eighth of its distance from the nearer end of the ramp.
      const double to_end = std::min(std::abs(bin.depth - first_mark), std::abs(bin.depth - top));
      merge_up_to = bin.depth + to_end / 8;
      result.push_back({});
    }
    Bin& last = result.back();
    last.frames += bin.frames;
    last.marks += bin.marks;
    last.depth += (bin.depth - last.depth) * bin.frames / last.frames;
  }
  return result;
}

Bins bins_of(const MarkCounts& counts) {
  Bins bins;
  for (const auto& [at, totals] : counts.by_depth()) {
    if (totals.marks < totals.frames) bins.top = std::max(bins.top, at.depth - at.error);
  }
  // A depth that may lie on either side of the jump at kmax says nothing about the ramp, and is
  // left out.
  for (const auto& [at, totals] : counts.by_depth()) {
    if (at.depth + at.error <= bins.top) {
      bins.ramp.push_back({at.depth, totals.frames, totals.marks});
    } else if (at.depth - at.error > bins.top) {
      bins.above.push_back({at.depth + at.error, totals.frames, totals.marks});
    }
  }
  std::ranges::sort(bins.above, {}, &Bin::depth);
  const auto marked = std::ranges::find_if(bins.ramp, [](const Bin& bin) { return bin.marks > 0; });
  bins.first_mark = marked == bins.ramp.end() ? bins.top + 1 : marked->depth;
  bins.ramp = merged(bins.ramp, bins.first_mark, bins.top);
  return bins;
}

/// Bisects for the boundary between `inside`, where `holds` is true, and `outside`. Returns
/// `outside` if `holds` is true there too.
template <typename Test>
double bisect(double inside, double outside, Test holds) {
  if (holds(outside)) return outside;
  for (int halvings = 0; halvings < 26; ++halvings) {
    const double middle = (inside + outside) / 2;
    (holds(middle) ? inside : outside) = middle;
  }
  return outside;
}

/// Returns the argument that maximises a function with a single peak, searching on a logarithmic
/// scale.
template <typename Function>
double argmax(double low, double high, Function function) {
  std::uintmax_t rounds = 60;
  const auto cost = [&](double power) { return -function(std::exp(power)); };
  // Brent's method, to 18 bits of precision.
  return std::exp(
      boost::math::tools::brent_find_minima(cost, std::log(low), std::log(high), 18, rounds).first);
}

/// Widens the estimate's interval to include [low, high].
void widen(Estimate& estimate, double low, double high) {
  estimate.low = std::min(estimate.low, low);
  estimate.high = std::max(estimate.high, high);
}

/// A marking probability that rises linearly from zero at `kmin` to `height` at `Bins::top`.
struct Ramp {
  double kmin = 0;
  double height = 0;
};

/// Fits a Ramp to the bins by maximum likelihood, with the marks of each bin taken as binomial.
///
/// The intervals are profile-likelihood intervals: they cover every ramp whose log-likelihood is
/// within `max_likelihood_drop` of the best. Kmin's bounds are found by bisection. Those of kmax
/// and pmax come from a grid over the plausible ramps, each extended as far as the fully marked
/// bins allow.
class Fitter {
 public:
  Fitter(const Bins& bins, bool spaces_marks) : bins_(bins), spaces_marks_(spaces_marks) {}

  MarkingFit fit() const { return bins_.first_mark <= bins_.top ? fit_ramp() : fit_step(); }

 private:
  static double as_number(const Value& end) { return magnitude(end).value_or(0); }

  /// Returns the expected share of marked frames at `depth`.
  double share(Ramp ramp, double depth) const {
    const double line =
        std::clamp(ramp.height * (depth - ramp.kmin) / (bins_.top - ramp.kmin), 0.0, 1.0);
    return spaces_marks_ ? 2 * line / (1 + line) : line;
  }

  /// Returns the log-likelihood of the counts, given this ramp.
  double log_likelihood_of(Ramp ramp) const {
    constexpr double epsilon = 1e-15;
    double sum = 0;
    for (const Bin& bin : bins_.ramp) {
      if (bin.depth <= ramp.kmin && bin.marks == 0) continue;
      const double probability = std::clamp(share(ramp, bin.depth), epsilon, 1 - epsilon);
      if (bin.marks > 0) sum += bin.marks * std::log(probability);
      sum += (bin.frames - bin.marks) * std::log1p(-probability);
    }
    return sum;
  }

  /// Returns the height at `Bins::top` of the shallowest ramp from `kmin`: one that reaches the
  /// smallest possible `ecn_pmax` at the first fully marked bin. Without this lower limit, no
  /// number of unmarked frames could rule out a ramp.
  double min_height(double kmin) const {
    const double end = bins_.above.empty() ? kmax_limit() : bins_.above.front().depth;
    return as_number(trait::switch_ecn_pmax.range.low) * (bins_.top - kmin) / (end - kmin);
  }

  /// Returns the greatest kmax that is considered.
  double kmax_limit() const {
    return std::max(as_number(trait::switch_ecn_kmax.range.high), 2 * bins_.top);
  }

  /// Returns the likeliest ramp that starts at `kmin`.
  Ramp best_from(double kmin) const {
    return {kmin, argmax(min_height(kmin), 1,
                         [&](double height) { return log_likelihood_of({kmin, height}); })};
  }

  /// Returns the greatest plausible kmax for a ramp. Extending the ramp over fully marked bins
  /// makes them less likely, and may cost at most `slack` in log-likelihood.
  double max_kmax(Ramp ramp, double slack) const {
    // The depth at which the extended ramp would reach a probability of one.
    const double full = std::min(ramp.kmin + (bins_.top - ramp.kmin) / ramp.height, kmax_limit());
    for (const Bin& bin : bins_.above) {
      if (bin.depth >= full) break;
      slack += bin.frames * std::log(share(ramp, bin.depth));
      if (slack < 0) return bin.depth;
    }
    return full;
  }

  /// Tests the goodness of fit. It splits the ramp into eight segments, and returns the largest
  /// difference between the observed and expected share of marks, less five standard deviations.
  double misfit(Ramp ramp) const {
    std::array<std::array<double, 3>, 8> segments{};
    for (const Bin& bin : bins_.ramp) {
      if (bin.depth <= ramp.kmin) continue;
      const double fraction = (bin.depth - ramp.kmin) / (bins_.top - ramp.kmin);
      // The factor is just under 8, so that the very top falls in the last segment.
      auto& [frames, surplus, variance] = segments.at(static_cast<std::size_t>(fraction * 7.99));
      const double probability = share(ramp, bin.depth);
      frames += bin.frames;
      surplus += bin.marks - bin.frames * probability;
      variance += bin.frames * probability * (1 - probability);
    }
    double worst = 0;
    for (const auto& [frames, surplus, variance] : segments) {
      if (frames > 0)
        worst = std::max(worst, (std::abs(surplus) - 5 * std::sqrt(variance + 1)) / frames);
    }
    return worst;
  }

  MarkingFit fit_ramp() const {
    const double first_mark = bins_.first_mark;
    const double max_kmin = std::max(first_mark - 0.5, 0.0);
    const auto profile_likelihood = [&](double kmin) { return log_likelihood_of(best_from(kmin)); };
    // Kmin lies below the first mark. Search for its offset from there, on a logarithmic scale.
    const Ramp best =
        best_from(first_mark - argmax(0.5, std::max(first_mark, 1.0), [&](double offset) {
                    return profile_likelihood(first_mark - offset);
                  }));
    MarkingFit fit{
        .saw_ramp = true, .log_likelihood = log_likelihood_of(best), .misfit = misfit(best)};
    const double min_likelihood = fit.log_likelihood - max_likelihood_drop;
    const auto possible = [&](double kmin) { return profile_likelihood(kmin) >= min_likelihood; };
    fit.kmin = {bisect(best.kmin, 0, possible), best.kmin, bisect(best.kmin, max_kmin, possible)};

    const double top_share = share(best, bins_.top);
    const double likely_kmax =
        bins_.above.empty() ? bins_.top : (bins_.top + max_kmax(best, 1)) / 2;
    fit.top_share = {top_share, top_share, top_share};
    fit.kmax = {bins_.top, likely_kmax, likely_kmax};
    fit.pmax = {top_share, share(best, likely_kmax), share(best, likely_kmax)};
    // Widen the intervals to cover a grid of plausible ramps. Each column has one kmin, and its
    // rows span the heights that are plausible with that kmin.
    constexpr int grid = 16;
    for (int column = 0; column <= grid; ++column) {
      const Ramp peak = best_from(std::lerp(fit.kmin.low, fit.kmin.high, 1.0 * column / grid));
      const auto allowed = [&](double height) {
        return log_likelihood_of({peak.kmin, height}) >= min_likelihood;
      };
      const double low = bisect(peak.height, min_height(peak.kmin), allowed);
      const double high = bisect(peak.height, 1, allowed);
      for (int row = 0; row <= grid; ++row) {
        const Ramp ramp{peak.kmin, std::lerp(low, high, 1.0 * row / grid)};
        const double kmax = max_kmax(ramp, log_likelihood_of(ramp) - min_likelihood);
        widen(fit.kmax, kmax, kmax);
        widen(fit.top_share, share(ramp, bins_.top), share(ramp, bins_.top));
        widen(fit.pmax, share(ramp, bins_.top), share(ramp, kmax));
      }
    }
    fit.kmin.high = std::ceil(fit.kmin.high);
    return fit;
  }

  /// Fits counts in which no frame up to `top` was marked. Any ramp is then too shallow to have
  /// shown, or lies between two of the sampled depths.
  MarkingFit fit_step() const {
    const double top = bins_.top;
    // The lowest kmin at which even the shallowest ramp could plausibly have marked nothing.
    const double kmin = bisect(top, 0, [&](double start) {
      return start >= top || log_likelihood_of({start, min_height(start)}) >= -max_likelihood_drop;
    });
    const double first_above = bins_.above.empty() ? kmax_limit() : bins_.above.front().depth;
    // The highest kmax at which the steepest ramp could plausibly have marked all of `above`.
    const double kmax = bisect(first_above, kmax_limit(), [&](double end) {
      double sum = 0;
      for (const Bin& bin : bins_.above) {
        if (bin.depth < end) sum += bin.frames * std::log((bin.depth - kmin) / (end - kmin));
      }
      return sum >= -max_likelihood_drop;
    });
    const double middle = bins_.above.empty() ? top : (top + first_above) / 2;
    const double min_pmax = as_number(trait::switch_ecn_pmax.range.low);
    return {.kmin = {kmin, middle, first_above},
            .pmax = {min_pmax, 1, 1},
            .kmax = {top, middle, kmax},
            .top_share = {min_pmax, min_pmax, min_pmax}};
  }

  const Bins& bins_;
  /// Whether a probability p marks 2p/(1+p) of the frames, as Linux's RED does.
  bool spaces_marks_;
};

/// Returns the largest depth error among the counts that may lie at or below `depth`.
double error_up_to(const MarkCounts& counts, double depth) {
  double error = 0;
  for (const auto& [at, totals] : counts.by_depth()) {
    if (at.depth - at.error <= depth) error = std::max(error, at.error);
  }
  return error;
}

}  // namespace

void MarkCounts::add(Depth at, Totals totals) {
  Totals& sum = by_depth_[at];
  sum.frames += totals.frames;
  sum.marks += totals.marks;
  any_marked_ = any_marked_ || totals.marks > 0;
}

Curve MarkCounts::curve() const {
  std::array<Bin, 64> bins{};
  for (const auto& [at, totals] : by_depth_) {
    Bin& bin = bins.at(static_cast<std::size_t>(at.depth / (deepest() + 1) * bins.size()));
    bin.depth += at.depth * totals.frames;
    bin.frames += totals.frames;
    bin.marks += totals.marks;
  }
  Curve curve{"depth_bytes", "share_marked"};
  for (const Bin& bin : bins) {
    if (bin.frames > 0)
      curve.points.push_back({std::round(bin.depth / bin.frames), bin.marks / bin.frames});
  }
  return curve;
}

MarkingFit fit_marking(const MarkCounts& counts) {
  const Bins bins = bins_of(counts);
  MarkingFit fit = Fitter(bins, false).fit();
  MarkingFit other = Fitter(bins, true).fit();
  if (other.log_likelihood > fit.log_likelihood) std::swap(fit, other);
  if (other.log_likelihood > fit.log_likelihood - max_likelihood_drop) {
    for (const auto part : {&MarkingFit::kmin, &MarkingFit::kmax, &MarkingFit::pmax})
      widen(fit.*part, (other.*part).low, (other.*part).high);
  }
  fit.kmin_error = error_up_to(counts, 1.25 * fit.kmin.high);
  fit.kmax_error = error_up_to(counts, 1.05 * fit.kmax.low);
  return fit;
}

}  // namespace rocelab
