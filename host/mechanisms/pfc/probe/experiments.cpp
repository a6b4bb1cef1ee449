#include "mechanisms/pfc/probe/experiments.hpp"

#include "mechanisms/pfc/traits.hpp"

namespace rocelab {

std::vector<Experiment> pfc_experiments() {
  return {
      {.traits = {trait::sender_pfc_reaction},
       .perform = measure_pfc_reaction,
       .needs = {Need::direct_cable, Need::precise_timestamps, Need::pause_frames, Need::stalls},
       .traffic = "The sender streams at its line rate, and the tester pauses all its priorities."},
      {.traits = {trait::switch_lossless_dscp},
       .perform = measure_lossless_classes,
       .needs = {Need::precise_timestamps, Need::pause_frames, Need::stalls, Need::any_dscp},
       .traffic =
           "The tester sends every DSCP into a paused port, and fills each queue that is held."},
      {.traits = {trait::switch_pfc_xoff, trait::switch_pfc_xon, trait::switch_pfc_headroom},
       .perform = measure_pause_thresholds,
       .needs = {Need::precise_timestamps, Need::pause_frames},
       .traffic =
           "The tester fills a queue until it drops, and ignores the switch's pause frames."},
      {.traits = {trait::switch_pfc_watchdog},
       .perform = measure_watchdog,
       .needs = {Need::precise_timestamps, Need::pause_frames, Need::stalls},
       .traffic =
           "The tester pauses all priorities for up to two seconds, until the watchdog trips."},
      {.traits = {trait::switch_buffer_alpha},
       .perform = measure_buffer_alpha,
       .needs = {Need::precise_timestamps, Need::pause_frames, Need::stalls},
       .traffic = "The tester pauses both of the switch's ports, and fills a queue from each."}};
}

}  // namespace rocelab
