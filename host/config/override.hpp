#pragma once

#include <toml++/toml.h>

#include "config/document.hpp"

namespace rocelab {

/// Makes any table on the way that is missing. Throws InputError, as it does for a key that has
/// been overridden already.
void apply_override(const Override& change, toml::table& file);

}  // namespace rocelab
