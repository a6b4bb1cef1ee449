#pragma once

#include "diagnosis/coverage.hpp"
#include "report/json.hpp"

// What qualifies a verdict: what it could not see, and what its profile let pass.
namespace rocelab {

/// The lines that follow a verdict's first.
std::string coverage_text(const Coverage& coverage);
Json json_of(const Coverage& coverage);

/// The design choices and settings. The text is empty if there is none.
std::string accepted_text(const Assessment& assessment);
Json accepted_json(const Assessment& assessment);

}  // namespace rocelab
