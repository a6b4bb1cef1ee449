#pragma once

#include "traits/fingerprint.hpp"

namespace rocelab {

enum class CurveMatch : std::uint8_t {
  agree,
  /// The curves are further apart than noise could explain.
  differ,
  /// The curves neither agree nor clearly differ, or a measurement has no curve.
  unclear,
};

/// Compares the raw curves of two measurements. This is the only way to compare a behaviour that no
/// trait describes.
CurveMatch match_curves(const Measurement& one, const Measurement& other);

}  // namespace rocelab
