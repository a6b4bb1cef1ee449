#pragma once

#include "traits/trait.hpp"

// Congestion signals: what makes a sender slow down, and whether it limits a rate or a window.
namespace rocelab::trait {

extern const Declaration sender_congestion_signals;
extern const Declaration sender_congestion_limit;

}  // namespace rocelab::trait
