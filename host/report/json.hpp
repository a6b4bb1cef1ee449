#pragma once

#include "report/report.hpp"
#include "traits/survey_json.hpp"

namespace rocelab {

/// The keys that every result starts with.
Json header(const Provenance& provenance);

}  // namespace rocelab
