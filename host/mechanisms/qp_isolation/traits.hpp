#pragma once

#include "traits/trait.hpp"

// Isolation between a sender's QPs: whether one that is throttled or recovering slows the others.
namespace rocelab::trait {

extern const Declaration sender_work_conserving;
extern const Declaration sender_loss_stall;

}  // namespace rocelab::trait
