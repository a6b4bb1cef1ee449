#include "mechanisms/timeouts/probe/experiments.hpp"

#include "mechanisms/timeouts/traits.hpp"

namespace rocelab {

std::vector<Experiment> timeouts_experiments() {
  return {
      {.traits = {trait::sender_ack_timeout, trait::sender_timeout_backoff,
                  trait::sender_retry_count},
       .perform = measure_timeouts,
       .traffic = "The sender sends one packet on each of several QPs, which time out and fail."},
      {.traits = {trait::sender_timeout_rule},
       .perform = measure_timeout_rule,
       .traffic = "The sender sends one packet on each of several QPs, which time out at "
                  "different timeout codes."},
      {.traits = {trait::sender_min_timeout},
       .perform = measure_min_timeout,
       .needs = {Need::precise_timestamps},
       .traffic = "The sender sends one packet on each of several QPs, which time out at timeout "
                  "code 1."},
      {.traits = {trait::sender_give_up_time},
       .perform = measure_give_up_time,
       .traffic = "The sender sends one packet on each of several QPs, and the tester acknowledges "
                  "it just before or after the QP fails."}};
}

}  // namespace rocelab
