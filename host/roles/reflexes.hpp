#pragma once

#include "port/port.hpp"
#include "traits/personality.hpp"

namespace rocelab {

/// Gives a Port's reflexes a sender's and a receiver's timing. Throws RunError if the Port cannot
/// be that quick.
void arm_reflexes(Port& port, const Personality& personality);

}  // namespace rocelab
