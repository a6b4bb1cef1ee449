#pragma once

#include "traits/trait.hpp"

// ECN marking: how a switch marks frames as its queue grows. The curve is that of RED: no marks up
// to kmin, a linear ramp to pmax at kmax, and every frame marked above that.
namespace rocelab::trait {

extern const Declaration switch_ecn_kmin;
extern const Declaration switch_ecn_kmax;
extern const Declaration switch_ecn_pmax;
extern const Declaration switch_ecn_point;

}  // namespace rocelab::trait
