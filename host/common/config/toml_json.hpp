#pragma once

#include "common/config/json.hpp"

// Holds a TOML file as JSON, so that a program can edit it and write it out again.
namespace rocelab {

/// `text` must be valid TOML. Keys are converted to lower case, as a Setting's are.
Json toml_as_json(std::string_view text);

/// Writes an object of plain values, of tables of those, and of lists of such tables.
std::string json_as_toml(const Json& file);

}  // namespace rocelab
