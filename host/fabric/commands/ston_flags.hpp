#pragma once

#include "common/command/invocation.hpp"
#include "fabric/ston/simulation.hpp"

// The flags that the `ston` commands share. The functions that read them throw InputError.
namespace rocelab::cli {

Options hardware_flags();
fabric::Hardware hardware_of(const Invocation& invocation);

Options policy_flags();
fabric::Policy policy_of(const Invocation& invocation);
std::optional<fabric::Phases> phases_of(const Invocation& invocation, const std::string& flag);

/// The flags for the link rate and the size of an AlltoAll.
Options traffic_flags();
fabric::StonOptions ston_options_of(const Invocation& invocation);

}  // namespace rocelab::cli
