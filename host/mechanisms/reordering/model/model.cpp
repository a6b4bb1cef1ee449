#include "mechanisms/models.hpp"

namespace rocelab {

void reordering_model(const Personality& /*personality*/, Behaviour& /*behaviour*/) {}

}  // namespace rocelab
