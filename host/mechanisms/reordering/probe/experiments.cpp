#include "probing/experiment.hpp"

namespace rocelab {

std::vector<Experiment> reordering_experiments() { return {}; }

}  // namespace rocelab
