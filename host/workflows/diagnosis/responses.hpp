#pragma once

#include <span>

#include "traits/fingerprint.hpp"

namespace rocelab {

/// Returns a sentence that says where two devices' responses to the same stimulus differ most, or
/// nothing if they agree. Only the stimuli and the points that both have are compared.
std::optional<std::string> response_difference(std::span<const ResponseCurve> current,
                                               std::span<const ResponseCurve> earlier);

}  // namespace rocelab
