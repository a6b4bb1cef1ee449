#include "mechanisms/receive_path/probe/experiments.hpp"

#include "mechanisms/receive_path/traits.hpp"

namespace rocelab {

std::vector<Experiment> receive_path_experiments() {
  return {
      {.traits = {trait::receiver_drain_rate},
       .perform = measure_drain_rate,
       .needs = {Need::precise_timestamps, Need::pause_frames, Need::stalls},
       .traffic = "The tester sends bursts of up to 128 MiB at its top rate, which can make the "
                  "receiver pause."},
      {.traits = {trait::receiver_address_cache},
       .perform = measure_address_cache,
       .needs = {Need::precise_timestamps, Need::pause_frames, Need::stalls},
       .traffic = "The tester sends bursts of small WRITEs over up to 1 GiB, which can make the "
                  "receiver pause."},
      {.traits = {trait::receiver_rnr_stalls_port},
       .perform = measure_rnr_stall,
       .needs = {Need::precise_timestamps, Need::pause_frames, Need::stalls},
       .traffic =
           "The tester sends SENDs that trigger RNR NAKs, which can stall the receiver's port."},
      {.traits = {trait::receiver_migreq0_slow_path},
       .perform = measure_migreq0,
       .needs = {Need::precise_timestamps, Need::pause_frames, Need::stalls},
       .traffic = "The tester sends bursts of small WRITEs with MigReq 0, which can make the "
                  "receiver drop."},
      {.traits = {trait::receiver_read_depth},
       .perform = measure_read_depth,
       .needs = {Need::direct_cable, Need::stalls},
       .traffic = "The tester sends up to 129 READs at once, which can make the receiver's QP "
                  "fail. Their responses come at line rate."}};
}

}  // namespace rocelab
