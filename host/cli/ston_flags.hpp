#pragma once

#include "cli/invocation.hpp"
#include "fabric/ston/simulation.hpp"

// What the ston commands share. Each reader throws InputError.
namespace rocelab::cli {

std::vector<Option> hardware_flags();
fabric::Hardware hardware_of(const Invocation& invocation);

std::vector<Option> policy_flags();
fabric::Policy policy_of(const Invocation& invocation);
std::optional<fabric::Phases> phases_of(const Invocation& invocation, const std::string& flag);

std::vector<Option> traffic_flags();
fabric::Terms terms_of(const Invocation& invocation);

}  // namespace rocelab::cli
