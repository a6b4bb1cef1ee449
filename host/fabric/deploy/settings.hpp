#pragma once

#include <set>

#include "fabric/formats/line_reader.hpp"

namespace rocelab::fabric {

/// Normalizes a configuration into a set of statements, so that order, spacing and comments do not
/// matter. A JSON value is prefixed with its keys, and an indented line with its parent lines.
/// Ranges in Cumulus NVUE commands are expanded. Throws InputError.
std::set<Words> settings_in(const Source& source);

}  // namespace rocelab::fabric
