#include "mechanisms/models.hpp"

namespace rocelab {

void pacing_model(const Personality& /*personality*/, Behaviour& /*behaviour*/) {}

}  // namespace rocelab
