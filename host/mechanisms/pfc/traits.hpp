#pragma once

#include "traits/trait.hpp"

// Priority flow control (PFC): when a switch sends pause frames, and how a sender obeys them.
namespace rocelab::trait {

extern const Declaration sender_pfc_reaction;
extern const Declaration switch_pfc_xoff;
extern const Declaration switch_pfc_xon;
extern const Declaration switch_pfc_headroom;
extern const Declaration switch_pfc_watchdog;
extern const Declaration switch_lossless_dscp;
extern const Declaration switch_buffer_alpha;

}  // namespace rocelab::trait
