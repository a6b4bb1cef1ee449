#include "traits/mechanism.hpp"

#include "mechanisms/loss_recovery/parameters.hpp"
#include "mechanisms/loss_recovery/traits.hpp"
#include "mechanisms/timeouts/traits.hpp"

namespace rocelab {
namespace {

void read_selective_repeat(const Setting& value, Personality& personality) {
  personality.edit<LossRecoveryParameters>().selective_repeat = value.boolean();
}

}  // namespace

const Declaration trait::sender_recovery{
    .role = Role::sender,
    .key = "recovery",
    .meaning = "where it resumes after a NAK: at the lost packet, or at the start of its message",
    .reference = Choice{0},
    .range = {Choice{0}, Choice{1}},
    .choices = {"go-back-n", "go-back-0"},
    .hidden = {when(sender_retry_count, Count{0})},
    .quick = true};

const Declaration trait::sender_nak_reaction{.role = Role::sender,
                                             .key = "nak_reaction",
                                             .meaning = "the time from a NAK to the retransmission",
                                             .reference = 3us,
                                             .range = {1us, 1ms},
                                             .hidden = {when(sender_retry_count, Count{0})},
                                             .tolerance = delay_tolerance,
                                             .quick = true};

const Declaration trait::sender_read_gap_reaction{
    .role = Role::sender,
    .key = "read_gap_reaction",
    .meaning = "the time from a READ response that is out of order to the new request",
    .reference = 3us,
    .range = {1us, 100ms},
    .hidden = {when(sender_retry_count, Count{0})},
    .tolerance = delay_tolerance,
    .quick = true,
    .timed_by_host = true};

Mechanism loss_recovery_mechanism() {
  using namespace trait;
  return {.order = 10,
          .traits = {sender_recovery, sender_nak_reaction, sender_read_gap_reaction},
          .settings = {{Role::sender, "selective_repeat", read_selective_repeat}}};
}

}  // namespace rocelab
