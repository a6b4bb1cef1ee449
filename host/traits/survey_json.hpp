#pragma once

#include "config/json.hpp"
#include "traits/survey.hpp"

// A Survey as JSON. What is written reads back exactly, which resuming relies on.
namespace rocelab {

Json nanoseconds(Duration duration);
Json json_of(Trait trait, const Value& value);
Json json_of(Trait trait, const Range& range);
Json json_of(Trait trait, const Measurement& measurement);
/// The keys `traits`, `devices`, `hosts`, `scenarios` and `error`, as far as they apply.
Json json_of(const Survey& survey);

/// Throws InputError.
Survey survey_from(const Json& json);

}  // namespace rocelab
