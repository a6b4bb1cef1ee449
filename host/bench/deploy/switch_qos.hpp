#pragma once

#include "fabric/deploy/plan.hpp"

namespace rocelab {

/// Returns the ECN and PFC settings with which a switch will qualify against `profile`: a built-in
/// profile, a profile's file or a fingerprint. Throws InputError.
fabric::Qos switch_qos_of(const std::string& profile);

}  // namespace rocelab
