#pragma once

#include "base/text.hpp"

namespace rocelab {
class CardStandIn;
}

namespace rocelab::cli {

/// The whole program. Returns its exit status.
int run_program(const Words& arguments, CardStandIn* stand_in = nullptr);

}  // namespace rocelab::cli
