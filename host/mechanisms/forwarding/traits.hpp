#pragma once

#include "traits/trait.hpp"

// Forwarding: what a switch does with a frame while its queues are empty.
namespace rocelab::trait {

extern const Declaration switch_latency;
extern const Declaration switch_mtu;
extern const Declaration switch_rewrites_dscp;

}  // namespace rocelab::trait
