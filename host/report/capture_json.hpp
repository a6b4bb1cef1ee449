#pragma once

#include "analysis/analysis.hpp"
#include "report/json.hpp"

namespace rocelab {

Json findings_json(const analysis::Analysis& analysis);

}  // namespace rocelab
