#pragma once

#include "analysis/analysis.hpp"

namespace rocelab {

/// Each is a whole document that ends with a newline.
std::string to_text(const analysis::Analysis& analysis);
std::string to_json(const analysis::Analysis& analysis);

/// The gravest few of each kind, indented, with their frames.
std::string findings_text(const analysis::Analysis& analysis, bool with_filters);

}  // namespace rocelab
