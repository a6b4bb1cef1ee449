#pragma once

#include "mechanisms/ecn/probe/saturation.hpp"

namespace rocelab {

/// What a search found of the marking curve. The depths are in frames.
struct CurveBounds {
  enum class Family : std::uint8_t {
    /// No frame is marked up to one depth, and every frame beyond it. There is no pmax.
    threshold,
    /// The share of marks rises in any way from kmin to kmax.
    ramp,
    /// The buffer ends on the ramp, so `kmax` and `pmax` are only lower bounds.
    open_ramp,
  };

  Family family = Family::ramp;
  Estimate kmin;
  Estimate kmax;
  Estimate pmax;
  /// How much the ramp may rise from the depth at which pmax was sampled to kmax.
  double unseen_rise = 0;
};

/// What a search must measure to within the tolerance.
struct CurveGoals {
  /// The tolerance of kmin. It is empty if kmin is needed only for the slope of the ramp.
  std::optional<Tolerance> kmin;
  /// The widest acceptable interval for pmax.
  double pmax_width = 0;
  /// Whether a search with shorter frames follows if the ramp is steep.
  bool may_refine = false;
};

/// A ramp is steep if its `unseen_rise` is above this.
inline constexpr double max_unseen_rise = 0.012;

/// Measures kmin, kmax and pmax, each by its own definition. It assumes only that the share of
/// marks rises with depth. Some frame must have been marked already.
CurveBounds search_curve(SteadyQueue& queue, Saturation& saturation, const CurveGoals& goals);

}  // namespace rocelab
