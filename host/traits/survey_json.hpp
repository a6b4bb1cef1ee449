#pragma once

#include "common/config/json.hpp"
#include "traits/survey.hpp"

// Converts a Survey to and from JSON. The conversion is lossless, because an interrupted command
// resumes from the JSON that it wrote.
namespace rocelab {

/// Returns a JSON number of nanoseconds, which is an integer unless that would lose picoseconds.
Json nanoseconds(Duration duration);
Json json_of(Trait trait, const Value& value);
Json json_of(Trait trait, const Range& range);
Json json_of(Trait trait, const Measurement& measurement);
/// Returns an object with the keys `traits`, `devices`, `hosts`, `scenarios` and `error`. All but
/// `traits` are left out when they do not apply.
Json json_of(const Survey& survey);

/// Throws InputError.
Survey survey_from(const Json& json);

}  // namespace rocelab
