#include "mechanisms/qp_isolation/probe/experiments.hpp"

#include "mechanisms/qp_isolation/traits.hpp"

namespace rocelab {

std::vector<Experiment> qp_isolation_experiments() {
  return {
      {.traits = {trait::sender_work_conserving},
       .perform = measure_work_conserving,
       .needs = {Need::any_dscp, Need::direct_cable, Need::precise_timestamps},
       .traffic =
           "The sender streams at its line rate on DSCP 26 and 10, and the tester sends it CNPs."},
      {.traits = {trait::sender_loss_stall},
       .perform = measure_loss_stall,
       .traffic = "The tester serves READs on one QP, and drops a response on up to 64 others."}};
}

}  // namespace rocelab
