#pragma once

#include <nlohmann/json.hpp>

namespace rocelab {

using Json = nlohmann::ordered_json;

inline constexpr int format_version = 1;

/// A whole document that ends with a newline. Text that is not UTF-8 gets replacement marks.
std::string dump(const Json& json);

/// Both throw an InputError that ends with `cure`.
Json parse_json(std::string_view text, const std::string& path, std::string_view cure);
Json read_json_file(const std::string& path,
                    std::string_view cure = "use a file that rocelab wrote");

}  // namespace rocelab
