#pragma once

#include <set>

#include "fabric/formats/lines.hpp"

namespace rocelab::fabric {

/// A configuration as a set of statements, in which order, spacing and comments do not count. A
/// JSON value comes after its keys, and an indented line after those that it stands under. NVUE's
/// ranges are spelt out. Throws InputError.
std::set<Words> settings_in(const Source& source);

}  // namespace rocelab::fabric
