#pragma once

#include "common/result/document.hpp"
#include "workflows/analysis/analysis.hpp"

namespace rocelab {

/// The result of `analyze`, without its JSON and charts. The caller adds those if it needs them.
Document document_of(const analysis::Analysis& analysis);
/// Adds the most serious findings of each kind, with their frame numbers and, if asked, their
/// Wireshark filters.
void add_findings(Document& document, const analysis::Analysis& analysis, bool with_filters);
void add_warnings(Document& document, const analysis::Analysis& analysis);

/// The whole text of the result, which for many connections is too large to copy.
std::string analysis_json(const analysis::Analysis& analysis);
Json findings_json(const analysis::Analysis& analysis);

}  // namespace rocelab
