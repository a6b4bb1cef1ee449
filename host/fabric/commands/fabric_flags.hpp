#pragma once

#include "common/command/invocation.hpp"
#include "fabric/catalogue.hpp"
#include "fabric/simulation/run.hpp"

// The flags that the `fabric` commands share. The functions that read them throw InputError.
namespace rocelab::cli {

Options link_flags();
Options server_flags();
fabric::TopologyOptions topology_options_of(const Invocation& invocation);
fabric::Topology topology_of(const Invocation& invocation, std::size_t operand = 0);

/// The flags that give traffic as a pattern, or as a file of flows.
Options pattern_flags();
/// `pattern_flags`, and the flags that give traffic as training jobs that iterate.
Options demand_flags();
/// Whether --traffic, --flows or --jobs was given.
bool has_demand(const Invocation& invocation);
/// The traffic that `demand_flags` describe. If none is given, it is an AlltoAll.
fabric::Demand demand_of(const Invocation& invocation, const fabric::Topology& topology);

Option routing_flag();
fabric::RoutingOptions routing_of(const Invocation& invocation);
Options recovery_flags();
fabric::RecoveryOptions recovery_of(const Invocation& invocation);
/// The flags for routing, outages and recovery.
Options simulation_flags();
fabric::SimulationOptions simulation_options_of(const Invocation& invocation,
                                                const fabric::Topology& topology);

}  // namespace rocelab::cli
