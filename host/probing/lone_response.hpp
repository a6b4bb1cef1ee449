#pragma once

#include <algorithm>

#include "traits/fingerprint.hpp"

namespace rocelab {

/// Returns a response curve of one point, for a figure that belongs to a trait's behaviour and is
/// no trait itself, such as the size of the buffer behind a drain rate. Baselines then notice when
/// it changes by a third or more. `quantity` ends with its unit, as the axes of curves do.
inline ResponseCurve lone_response(std::string stimulus, std::string quantity, double low,
                                   double high) {
  return {.stimulus = std::move(stimulus),
          .x = "trial",
          .y = std::move(quantity),
          .tolerance = 0.25,
          .points = {{1, std::max(low, 0.0), std::max(high, 0.0)}}};
}

}  // namespace rocelab
