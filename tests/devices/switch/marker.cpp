#include "marker.hpp"

#include <cmath>

#include "headers.hpp"

namespace independent_switch {
namespace {

double probability_at(const Settings::Ecn& ecn, double depth) {
  if (depth <= ecn.kmin) return 0;
  if (depth > ecn.kmax) return 1;
  const double along = (depth - ecn.kmin) / (ecn.kmax - ecn.kmin);
  // Steps round up, so that marks begin at kmin and the last step is at pmax.
  return ecn.pmax * (ecn.steps > 0 ? std::ceil(along * ecn.steps) / ecn.steps : along);
}

}  // namespace

void Marker::apply(const Settings::Ecn& ecn, Frame& frame, std::uint64_t depth, Random& random) {
  if (!ecn.enabled) return;
  const auto sample = static_cast<double>(depth + (ecn.counts_own_frame ? frame.cost : 0));
  average_ += ecn.weight * (sample - average_);
  const double probability = probability_at(ecn, average_);
  if (probability == 0 || !is_ecn_capable(frame)) return;
  if (ecn.evenly_spaced) {
    owed_ += probability;
    if (owed_ < 1) return;
    owed_ -= 1;
  } else if (!random.chance(probability)) {
    return;
  }
  mark_congestion(frame);
}

void Marker::decay(const Settings::Ecn& ecn, double frames) {
  // Anything under one byte is dropped, which keeps the average out of slow subnormal numbers.
  average_ = ecn.weight == 1 || average_ < 1 ? 0 : average_ * std::pow(1 - ecn.weight, frames);
}

}  // namespace independent_switch
