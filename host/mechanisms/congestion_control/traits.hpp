#pragma once

#include "traits/trait.hpp"

// Congestion control: how a sender lowers its rate on congestion notifications (CNPs), and how it
// recovers that rate.
namespace rocelab::trait {

extern const Declaration sender_cnp_reaction;
extern const Declaration sender_first_cut;
extern const Declaration sender_cut_period;
extern const Declaration sender_increase_period;
extern const Declaration sender_additive_step;
extern const Declaration sender_min_rate;
extern const Declaration sender_rate_scope;

}  // namespace rocelab::trait
