#pragma once

#include <nlohmann/json.hpp>

#include "traits/survey.hpp"

// A Survey as JSON. What is written reads back exactly, which resuming relies on.
namespace rocelab {

using Json = nlohmann::ordered_json;

inline constexpr int format_version = 1;

/// A whole document that ends with a newline. Text that is not UTF-8 gets replacement marks.
std::string dump(const Json& json);
/// Throws InputError.
Json read_json_file(const std::string& path);

Json nanoseconds(Duration duration);
Json json_of(Trait trait, const Value& value);
Json json_of(Trait trait, const Range& range);
Json json_of(Trait trait, const Measurement& measurement);
/// The keys `traits`, `devices`, `hosts`, `scenarios` and `error`, as far as they apply.
Json json_of(const Survey& survey);

/// Throws InputError.
Survey survey_from(const Json& json);

}  // namespace rocelab
