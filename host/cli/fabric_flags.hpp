#pragma once

#include "cli/invocation.hpp"
#include "fabric/catalogue.hpp"
#include "fabric/simulation/play.hpp"

// What the fabric commands share. Each reader throws InputError.
namespace rocelab::cli {

std::vector<Option> link_flags();
std::vector<Option> server_flags();
fabric::TopologyTerms topology_terms_of(const Invocation& invocation);
fabric::Topology topology_of(const Invocation& invocation, std::size_t operand = 0);

/// A pattern, or a file of flows.
std::vector<Option> pattern_flags();
/// Those, or a file of jobs; and how often jobs repeat.
std::vector<Option> demand_flags();
bool has_demand(const Invocation& invocation);
/// An AlltoAll by default.
fabric::Demand demand_of(const Invocation& invocation, const fabric::Topology& topology);

Option routing_flag();
fabric::RoutingTerms routing_of(const Invocation& invocation);
std::vector<Option> recovery_flags();
fabric::RecoveryTerms recovery_of(const Invocation& invocation);
/// Routing, outages and recovery.
std::vector<Option> play_flags();
fabric::PlayTerms play_terms_of(const Invocation& invocation, const fabric::Topology& topology);

}  // namespace rocelab::cli
