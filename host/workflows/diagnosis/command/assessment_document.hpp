#pragma once

#include "common/result/document.hpp"
#include "workflows/diagnosis/coverage.hpp"

// The parts of a verdict that `localize` and `qualify` share.
namespace rocelab {

std::string name_of(Verdict verdict);
Tone tone_of(Verdict verdict);
Tone tone_of(const Finding& finding);
/// The word that a table shows for the finding, such as "FAULT".
std::string mark_of(const Finding& finding);
std::string title_of(const Finding& finding);

/// A document that has only the verdict's headline.
Document verdict_document(const Assessment& assessment);
/// Adds each failure with its evidence, and the reason for each check that is undecided.
void add_problems(Document& document, const Assessment& assessment);
/// Adds the frames that prove a measurement: as a note under the last item, and as a chart.
void add_evidence(Document& document, const std::string& title, const Measurement& measurement,
                  Role device);
/// Says how many checks the verdict rests on, and names those that it could not judge.
void add_coverage(Document& document, const Coverage& coverage);
/// Lists the traits that the profile accepts as a vendor's design choice or as a setting.
void add_accepted(Document& document, const Assessment& assessment);
/// Adds the tables and charts of what was measured against what was expected.
void add_judged_traits(Document& document, const Assessment& assessment);

Json assessment_json(const Assessment& assessment);
Json json_of(const Coverage& coverage);
Json accepted_json(const Assessment& assessment);
/// The keys that say which check of which device a finding is about.
Json subject_json(const Finding& finding, const Survey& survey);

}  // namespace rocelab
