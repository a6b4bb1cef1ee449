#include "traits/mechanism.hpp"

#include "mechanisms/qp_isolation/traits.hpp"
#include "mechanisms/timeouts/traits.hpp"

namespace rocelab {

const Declaration trait::sender_work_conserving{
    .role = Role::sender,
    .key = "work_conserving",
    .meaning = "whether a traffic class uses the bandwidth that a throttled class leaves idle",
    .reference = Flag{true},
    .range = false_or_true,
    .vendor_setting = "the host's ETS configuration"};

const Declaration trait::sender_loss_stall{
    .role = Role::sender,
    .key = "loss_stall",
    .meaning = "the stall of QPs with no loss while many others recover READs at once",
    .reference = 0ns,
    .range = {0ns, 500ms},
    .hidden = {when(sender_retry_count, Count{0})},
    .tolerance = stream_tolerance};

Mechanism qp_isolation_mechanism() {
  using namespace trait;
  return {.order = 50, .traits = {sender_work_conserving, sender_loss_stall}};
}

}  // namespace rocelab
