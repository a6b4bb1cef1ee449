#pragma once

#include <map>

#include "traits/fingerprint.hpp"

namespace rocelab {

/// How many frames were marked at each depth of a queue.
class MarkCounts {
 public:
  /// In bytes. The true depth may be `doubt` more or less.
  struct Place {
    double depth = 0;
    double doubt = 0;
    friend auto operator<=>(const Place&, const Place&) = default;
  };
  struct Counted {
    double frames = 0;
    double marks = 0;
  };

  void add(Place place, Counted counted);
  const std::map<Place, Counted>& places() const { return places_; }
  bool any_marked() const { return any_marked_; }
  double deepest() const { return places_.empty() ? 0 : places_.rbegin()->first.depth; }

  /// The share marked against depth, in at most 64 points.
  Curve curve() const;

 private:
  std::map<Place, Counted> places_;
  bool any_marked_ = false;
};

struct Estimate {
  double low = 0;
  double value = 0;
  double high = 0;

  double width() const { return high - low; }
};

/// The marking curves that the counts allow. Each interval holds with a confidence of 99.9%.
struct MarkingFit {
  /// Without the doubt of the depths near it, which is `low_doubt`.
  Estimate kmin;
  Estimate pmax;
  Estimate kmax;
  /// The share marked at `kmax.low`, which is the deepest that a frame went unmarked.
  Estimate top;
  double low_doubt = 0;
  double high_doubt = 0;
  /// Some depth has seen both marked and unmarked frames at or above it.
  bool saw_ramp = false;
  double log_likelihood = 0;
  /// How far the worst stretch of the counts lies from the best curve, beyond chance, as a share.
  double misfit = 0;
};

/// Fits by maximum likelihood. Some frame must be marked. Linux's RED spaces its marks, so that a
/// probability p marks 2p/(1+p) of the frames; with `may_be_spaced` that curve is tried too.
MarkingFit fit_marking(const MarkCounts& counts, bool may_be_spaced);

}  // namespace rocelab
