#include "mechanisms/send_window/probe/experiments.hpp"

#include "mechanisms/send_window/traits.hpp"

namespace rocelab {

std::vector<Experiment> send_window_experiments() {
  return {
      {.traits = {trait::sender_messages_in_flight},
       .perform = measure_messages_in_flight,
       .traffic = "The sender sends small WRITEs, which the tester does not acknowledge at first."},
      {.traits = {trait::sender_ack_request_interval},
       .perform = measure_ack_request_interval,
       .needs = {Need::direct_cable},
       .traffic = "The sender sends up to 8,200 packets of one WRITE at its line rate."}};
}

}  // namespace rocelab
