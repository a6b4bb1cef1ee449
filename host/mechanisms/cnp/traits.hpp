#pragma once

#include "traits/trait.hpp"

// Congestion notification: how a receiver turns ECN marks into congestion notification packets
// (CNPs).
namespace rocelab::trait {

extern const Declaration receiver_cnp_delay;
extern const Declaration receiver_cnp_interval;
extern const Declaration receiver_cnp_scope;
extern const Declaration receiver_cnp_dscp;
extern const Declaration receiver_cnp_on_loss;

}  // namespace rocelab::trait
