#pragma once

#include "traits/trait.hpp"

// Reordering: what a receiver does with the packets that arrive past a gap.
namespace rocelab::trait {

extern const Declaration receiver_out_of_order;
extern const Declaration receiver_reorder_window;

}  // namespace rocelab::trait
