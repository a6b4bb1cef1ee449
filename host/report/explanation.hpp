#pragma once

#include "report/json.hpp"

// A Localization that has a scenario.
namespace rocelab {

/// What comes before the tables of traits.
std::string summary_of(const Explanation& explanation, const Assessment& assessment);
/// Replaces the verdict, the causes and the other deviations of `document`, and adds the rest.
void add_explanation(Json& document, const Explanation& explanation, const Assessment& assessment);

}  // namespace rocelab
