#include "probes/switch_curve.hpp"

#include <algorithm>
#include <cmath>

#include <boost/math/tools/minima.hpp>

namespace rocelab {
namespace {

/// A curve is ruled out once its log-likelihood is this far below the best. That is 3.7 standard
/// deviations, or one in a thousand where a bound rests on having seen no mark.
constexpr double ruled_out = 7;

struct Bin {
  double depth = 0;
  double frames = 0;
  double marks = 0;
};

/// The counts, parted at the deepest unmarked frame.
struct Bins {
  double top = 0;
  std::vector<Bin> ramp;
  /// Every frame of these was marked.
  std::vector<Bin> above;
  double first_mark = 0;
};

/// Merges neighbours, the more widely the farther they are from both ends of the ramp.
std::vector<Bin> merged(const std::vector<Bin>& bins, double first_mark, double top) {
  std::vector<Bin> fewer;
  double until = -1;
  for (const Bin& bin : bins) {
    if (bin.depth > until) {
      const double room = std::min(std::abs(bin.depth - first_mark), std::abs(bin.depth - top));
      until = bin.depth + room / 8;
      fewer.push_back({});
    }
    Bin& last = fewer.back();
    last.frames += bin.frames;
    last.marks += bin.marks;
    last.depth += (bin.depth - last.depth) * bin.frames / last.frames;
  }
  return fewer;
}

Bins bins_of(const MarkCounts& counts) {
  Bins bins;
  for (const auto& [place, counted] : counts.places()) {
    if (counted.marks < counted.frames) bins.top = std::max(bins.top, place.depth - place.doubt);
  }
  // A depth that may lie on either side of the jump at kmax tells nothing of the ramp.
  for (const auto& [place, counted] : counts.places()) {
    if (place.depth + place.doubt <= bins.top) {
      bins.ramp.push_back({place.depth, counted.frames, counted.marks});
    } else if (place.depth - place.doubt > bins.top) {
      bins.above.push_back({place.depth + place.doubt, counted.frames, counted.marks});
    }
  }
  std::ranges::sort(bins.above, {}, &Bin::depth);
  const auto marked = std::ranges::find_if(bins.ramp, [](const Bin& bin) { return bin.marks > 0; });
  bins.first_mark = marked == bins.ramp.end() ? bins.top + 1 : marked->depth;
  bins.ramp = merged(bins.ramp, bins.first_mark, bins.top);
  return bins;
}

/// The last point on the way from `inside` to `outside` at which `holds` does.
template <typename Test>
double edge(double inside, double outside, Test holds) {
  if (holds(outside)) return outside;
  for (int halvings = 0; halvings < 26; ++halvings) {
    const double middle = (inside + outside) / 2;
    (holds(middle) ? inside : outside) = middle;
  }
  return outside;
}

/// Where a function with one peak has it, searched over the logarithm of its argument.
template <typename Function>
double peak(double low, double high, Function function) {
  std::uintmax_t rounds = 60;
  const auto cost = [&](double power) { return -function(std::exp(power)); };
  return std::exp(
      boost::math::tools::brent_find_minima(cost, std::log(low), std::log(high), 18, rounds).first);
}

void include(Estimate& estimate, double low, double high) {
  estimate.low = std::min(estimate.low, low);
  estimate.high = std::max(estimate.high, high);
}

/// A probability that rises in a straight line from `kmin`, and is `height` at the Bins' top.
struct Ramp {
  double kmin = 0;
  double height = 0;
};

class Fitter {
 public:
  Fitter(const Bins& bins, bool spaced) : bins_(bins), spaced_(spaced) {}

  MarkingFit fit() const { return bins_.first_mark <= bins_.top ? fit_ramp() : fit_step(); }

 private:
  static double bound(const Value& end) { return magnitude(end).value_or(0); }

  double share(Ramp ramp, double depth) const {
    const double line =
        std::clamp(ramp.height * (depth - ramp.kmin) / (bins_.top - ramp.kmin), 0.0, 1.0);
    return spaced_ ? 2 * line / (1 + line) : line;
  }

  double likelihood(Ramp ramp) const {
    constexpr double never = 1e-15;
    double sum = 0;
    for (const Bin& bin : bins_.ramp) {
      if (bin.depth <= ramp.kmin && bin.marks == 0) continue;
      const double chance = std::clamp(share(ramp, bin.depth), never, 1 - never);
      if (bin.marks > 0) sum += bin.marks * std::log(chance);
      sum += (bin.frames - bin.marks) * std::log1p(-chance);
    }
    return sum;
  }

  /// That of the least `ecn_pmax`. Without such a floor, no count could show that there is no ramp.
  double least_height(double kmin) const {
    const double end = bins_.above.empty() ? farthest() : bins_.above.front().depth;
    return bound(declaration(Trait::switch_ecn_pmax).range.low) * (bins_.top - kmin) / (end - kmin);
  }

  double farthest() const {
    return std::max(bound(declaration(Trait::switch_ecn_kmax).range.high), 2 * bins_.top);
  }

  Ramp best_from(double kmin) const {
    return {kmin,
            peak(least_height(kmin), 1, [&](double height) { return likelihood({kmin, height}); })};
  }

  /// How far the ramp can go on before the marks above its top use up `slack`.
  double reach(Ramp ramp, double slack) const {
    const double full = std::min(ramp.kmin + (bins_.top - ramp.kmin) / ramp.height, farthest());
    for (const Bin& bin : bins_.above) {
      if (bin.depth >= full) break;
      slack += bin.frames * std::log(share(ramp, bin.depth));
      if (slack < 0) return bin.depth;
    }
    return full;
  }

  /// Over eight stretches of the ramp, less five standard deviations.
  double misfit(Ramp ramp) const {
    std::array<std::array<double, 3>, 8> stretches{};
    for (const Bin& bin : bins_.ramp) {
      if (bin.depth <= ramp.kmin) continue;
      const double along = (bin.depth - ramp.kmin) / (bins_.top - ramp.kmin);
      auto& [frames, surplus, variance] = stretches.at(static_cast<std::size_t>(along * 7.99));
      const double chance = share(ramp, bin.depth);
      frames += bin.frames;
      surplus += bin.marks - bin.frames * chance;
      variance += bin.frames * chance * (1 - chance);
    }
    double worst = 0;
    for (const auto& [frames, surplus, variance] : stretches) {
      if (frames > 0)
        worst = std::max(worst, (std::abs(surplus) - 5 * std::sqrt(variance + 1)) / frames);
    }
    return worst;
  }

  MarkingFit fit_ramp() const {
    const double first = bins_.first_mark;
    const double nearest = std::max(first - 0.5, 0.0);
    const auto profile = [&](double kmin) { return likelihood(best_from(kmin)); };
    const Ramp best = best_from(first - peak(0.5, std::max(first, 1.0),
                                             [&](double below) { return profile(first - below); }));
    MarkingFit fit{.saw_ramp = true, .log_likelihood = likelihood(best), .misfit = misfit(best)};
    const double least = fit.log_likelihood - ruled_out;
    const auto possible = [&](double kmin) { return profile(kmin) >= least; };
    fit.kmin = {edge(best.kmin, 0, possible), best.kmin, edge(best.kmin, nearest, possible)};

    const double top = share(best, bins_.top);
    const double end = bins_.above.empty() ? bins_.top : (bins_.top + reach(best, 1)) / 2;
    fit.top = {top, top, top};
    fit.kmax = {bins_.top, end, end};
    fit.pmax = {top, share(best, end), share(best, end)};
    constexpr int grid = 16;
    for (int across = 0; across <= grid; ++across) {
      const Ramp ridge = best_from(std::lerp(fit.kmin.low, fit.kmin.high, 1.0 * across / grid));
      const auto allowed = [&](double height) { return likelihood({ridge.kmin, height}) >= least; };
      const double low = edge(ridge.height, least_height(ridge.kmin), allowed);
      const double high = edge(ridge.height, 1, allowed);
      for (int up = 0; up <= grid; ++up) {
        const Ramp ramp{ridge.kmin, std::lerp(low, high, 1.0 * up / grid)};
        const double kmax = reach(ramp, likelihood(ramp) - least);
        include(fit.kmax, kmax, kmax);
        include(fit.top, share(ramp, bins_.top), share(ramp, bins_.top));
        include(fit.pmax, share(ramp, bins_.top), share(ramp, kmax));
      }
    }
    fit.kmin.high = std::ceil(fit.kmin.high);
    return fit;
  }

  /// No frame below the top was marked, so any ramp is faint, or lies between two depths tried.
  MarkingFit fit_step() const {
    const double top = bins_.top;
    const double kmin = edge(top, 0, [&](double start) {
      return start >= top || likelihood({start, least_height(start)}) >= -ruled_out;
    });
    const double first = bins_.above.empty() ? farthest() : bins_.above.front().depth;
    const double kmax = edge(first, farthest(), [&](double end) {
      double sum = 0;
      for (const Bin& bin : bins_.above) {
        if (bin.depth < end) sum += bin.frames * std::log((bin.depth - kmin) / (end - kmin));
      }
      return sum >= -ruled_out;
    });
    const double middle = bins_.above.empty() ? top : (top + first) / 2;
    const double faintest = bound(declaration(Trait::switch_ecn_pmax).range.low);
    return {.kmin = {kmin, middle, first},
            .pmax = {faintest, 1, 1},
            .kmax = {top, middle, kmax},
            .top = {faintest, faintest, faintest}};
  }

  const Bins& bins_;
  bool spaced_;
};

double doubt_up_to(const MarkCounts& counts, double depth) {
  double doubt = 0;
  for (const auto& [place, counted] : counts.places()) {
    if (place.depth - place.doubt <= depth) doubt = std::max(doubt, place.doubt);
  }
  return doubt;
}

}  // namespace

void MarkCounts::add(Place place, Counted counted) {
  Counted& sum = places_[place];
  sum.frames += counted.frames;
  sum.marks += counted.marks;
  any_marked_ = any_marked_ || counted.marks > 0;
}

Curve MarkCounts::curve() const {
  std::array<Bin, 64> bins{};
  for (const auto& [place, counted] : places_) {
    Bin& bin = bins.at(static_cast<std::size_t>(place.depth / (deepest() + 1) * bins.size()));
    bin.depth += place.depth * counted.frames;
    bin.frames += counted.frames;
    bin.marks += counted.marks;
  }
  Curve curve{"depth_bytes", "share_marked"};
  for (const Bin& bin : bins) {
    if (bin.frames > 0)
      curve.points.push_back({std::round(bin.depth / bin.frames), bin.marks / bin.frames});
  }
  return curve;
}

MarkingFit fit_marking(const MarkCounts& counts, bool may_be_spaced) {
  const Bins bins = bins_of(counts);
  MarkingFit fit = Fitter(bins, false).fit();
  if (may_be_spaced) {
    MarkingFit other = Fitter(bins, true).fit();
    if (other.log_likelihood > fit.log_likelihood) std::swap(fit, other);
    if (other.log_likelihood > fit.log_likelihood - ruled_out) {
      for (const auto part : {&MarkingFit::kmin, &MarkingFit::kmax, &MarkingFit::pmax})
        include(fit.*part, (other.*part).low, (other.*part).high);
    }
  }
  fit.low_doubt = doubt_up_to(counts, 1.25 * fit.kmin.high);
  fit.high_doubt = doubt_up_to(counts, 1.05 * fit.kmax.low);
  return fit;
}

}  // namespace rocelab
