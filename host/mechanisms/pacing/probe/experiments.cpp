#include "probing/experiment.hpp"

namespace rocelab {

std::vector<Experiment> pacing_experiments() { return {}; }

}  // namespace rocelab
