#pragma once

#include <memory>

#include "traits/personality.hpp"
#include "transport/congestion_control.hpp"

namespace rocelab {

/// Makes the algorithm with which CNPs set one QP's rate: DCQCN, unless the bench chose another.
std::unique_ptr<CongestionControl> make_cnp_algorithm(const Personality& sender, Rate line_rate);

}  // namespace rocelab
