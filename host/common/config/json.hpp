#pragma once

#include <optional>

#include <nlohmann/json.hpp>

namespace rocelab {

using Json = nlohmann::ordered_json;

/// The "format" key of every JSON document that rocelab writes.
inline constexpr int format_version = 1;
/// The size of the largest JSON file that rocelab reads, in MiB.
inline constexpr std::size_t max_json_mib = 512;

template <typename Value>
Json or_null(const std::optional<Value>& value) {
  return value ? Json(*value) : Json();
}

/// Serialises a document, with a final newline. Invalid UTF-8 is replaced by U+FFFD.
std::string dump(const Json& json);

/// Both functions throw InputError for invalid JSON. The message ends with the advice in `cure`.
Json parse_json(std::string_view text, const std::string& path, std::string_view cure);
Json read_json_file(const std::string& path,
                    std::string_view cure = "use a file that rocelab wrote");

}  // namespace rocelab
