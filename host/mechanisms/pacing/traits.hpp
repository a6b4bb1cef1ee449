#pragma once

#include "traits/trait.hpp"

// Pacing: how a sender spaces its frames while its rate is limited.
namespace rocelab::trait {

extern const Declaration sender_pacing_burst;

}  // namespace rocelab::trait
