#pragma once

#include <toml++/toml.h>

#include "common/config/setting.hpp"

namespace rocelab {

/// Sets one key of a parsed TOML file, creating the table that holds it if necessary. Throws
/// InputError if the path is invalid, or if the key has already been overridden.
void apply_override(const Override& change, toml::table& file);

}  // namespace rocelab
