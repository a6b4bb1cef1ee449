#pragma once

#include "traits/fingerprint.hpp"

namespace rocelab {

/// How many frames were sent, and how many of them were ECN-marked, at each depth of a queue.
class MarkCounts {
 public:
  /// A queue depth in bytes. The true depth is within `error` of it.
  struct Depth {
    double depth = 0;
    double error = 0;
    friend auto operator<=>(const Depth&, const Depth&) = default;
  };
  struct Totals {
    double frames = 0;
    double marks = 0;
  };

  void add(Depth at, Totals totals);
  const std::map<Depth, Totals>& by_depth() const { return by_depth_; }
  bool any_marked() const { return any_marked_; }
  double deepest() const { return by_depth_.empty() ? 0 : by_depth_.rbegin()->first.depth; }

  /// Returns the share of marked frames against depth, in at most 64 points.
  Curve curve() const;

 private:
  std::map<Depth, Totals> by_depth_;
  bool any_marked_ = false;
};

/// A best estimate, with its confidence interval.
struct Estimate {
  double low = 0;
  double value = 0;
  double high = 0;

  double width() const { return high - low; }
};

/// The parameters of RED's marking curve, each with a 99.9% confidence interval. The probability of
/// a mark is zero up to a depth of kmin, rises linearly to pmax at kmax (the "ramp"), and is one
/// beyond that.
struct MarkingFit {
  /// This interval does not yet include `kmin_error`.
  Estimate kmin;
  Estimate pmax;
  Estimate kmax;
  /// The share marked at `kmax.low`, the greatest depth at which a frame went unmarked.
  Estimate top_share;
  /// The largest errors, in bytes, of the sampled depths up to about kmin and up to about kmax.
  double kmin_error = 0;
  double kmax_error = 0;
  /// Some frame was marked at a depth no greater than that of an unmarked frame, so marking is not
  /// a simple step.
  bool saw_ramp = false;
  double log_likelihood = 0;
  /// The worst difference between the observed and fitted share of marks, beyond what chance
  /// explains.
  double misfit = 0;
};

/// Fits the marking curve by maximum likelihood. At least one frame must be marked.
///
/// Linux's RED spaces its marks out, so that a probability p marks 2p/(1+p) of the frames. That
/// curve is tried too.
MarkingFit fit_marking(const MarkCounts& counts);

}  // namespace rocelab
