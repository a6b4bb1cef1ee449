#include "probing/experiment.hpp"

namespace rocelab {

std::vector<Experiment> congestion_signals_experiments() { return {}; }

}  // namespace rocelab
