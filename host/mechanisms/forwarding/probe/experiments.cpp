#include "mechanisms/forwarding/probe/experiments.hpp"

#include "mechanisms/forwarding/traits.hpp"

namespace rocelab {

std::vector<Experiment> forwarding_experiments() {
  return {{.traits = {trait::switch_latency},
           .perform = measure_switch_latency,
           .traffic = "The tester sends single frames through the switch."},
          {.traits = {trait::switch_mtu},
           .perform = measure_mtu,
           .needs = {Need::jumbo_frames},
           .traffic = "The tester sends single frames of up to 4 KiB through the switch."},
          {.traits = {trait::switch_rewrites_dscp},
           .perform = measure_dscp_rewriting,
           .traffic = "The tester sends single frames of every DSCP that it may use."}};
}

}  // namespace rocelab
