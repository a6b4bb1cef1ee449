#include "mechanisms/models.hpp"

namespace rocelab {

void congestion_signals_model(const Personality& /*personality*/, Behaviour& /*behaviour*/) {}

}  // namespace rocelab
