#include "mechanisms/loss_recovery/probe/experiments.hpp"

#include "mechanisms/loss_recovery/traits.hpp"

namespace rocelab {

std::vector<Experiment> loss_recovery_experiments() {
  return {{.traits = {trait::sender_recovery, trait::sender_nak_reaction},
           .perform = measure_loss_recovery,
           .traffic = "The sender sends small WRITEs one at a time, and the tester NAKs each."},
          {.traits = {trait::sender_read_gap_reaction},
           .perform = measure_read_gap_reaction,
           .traffic = "The tester serves small READs two at a time, and drops some responses."}};
}

}  // namespace rocelab
