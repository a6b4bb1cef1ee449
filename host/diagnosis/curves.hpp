#pragma once

#include "traits/fingerprint.hpp"

namespace rocelab {

enum class CurveMatch : std::uint8_t {
  agree,
  /// They are further apart than noise could make them.
  differ,
  /// They are neither, or one of the measurements has no curve.
  unclear,
};

/// Compares the raw curves of two measurements. That is all there is to compare of a behaviour that
/// no trait describes.
CurveMatch match_curves(const Measurement& one, const Measurement& other);

}  // namespace rocelab
