#pragma once

#include "analysis/ways.hpp"

namespace rocelab::analysis {

/// Completes an Analysis at the capture's end, from the ways, which it uses up. `resolution` is
/// that of the stamps.
void summarize(Ways& ways, Duration resolution, Analysis& analysis);

}  // namespace rocelab::analysis
