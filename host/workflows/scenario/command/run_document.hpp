#pragma once

#include "common/result/document.hpp"
#include "workflows/scenario/plan.hpp"
#include "workflows/scenario/result.hpp"

namespace rocelab {

Document document_of(const RunResult& result);
/// Describes a plan, as the result of a dry run.
Document document_of(const Plan& plan, const std::string& engine);

/// Prints on standard error the commands, if any, that send the hosts' traffic through the tester.
void announce_rerouting(const Rerouting& rerouting);

}  // namespace rocelab
