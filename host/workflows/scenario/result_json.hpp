#pragma once

#include "common/config/json.hpp"
#include "workflows/scenario/result.hpp"

namespace rocelab {

std::string name_of(Outcome outcome);
Json json_of(const RunResult& result);

}  // namespace rocelab
