#include "traits/mechanism.hpp"

#include "mechanisms/cnp/traits.hpp"

namespace rocelab {
namespace {

/// A receiver that sends a CNP neither for an ECN mark nor for a loss has no CNP to read a DSCP
/// from.
Hiding sends_no_cnp() {
  return {{trait::receiver_cnp_delay, trait::receiver_cnp_on_loss},
          [](std::span<const Value> found) {
            return found[0] == Value(Beyond{}) && found[1] == Value(Flag{false});
          }};
}

}  // namespace

const Declaration trait::receiver_cnp_delay{
    .role = Role::receiver,
    .key = "cnp_delay",
    .meaning = "the time from a congestion mark to the notification (CNP)",
    .reference = 2us,
    .range = {500ns, 1ms},
    .range_includes_beyond = true,
    .tolerance = delay_tolerance,
    .quick = true};

const Declaration trait::receiver_cnp_interval{
    .role = Role::receiver,
    .key = "cnp_interval",
    .meaning = "the minimum time between its congestion notifications (CNPs)",
    .reference = 4us,
    .range = {1us, 1ms},
    .hidden = {when(receiver_cnp_delay, Beyond{})},
    .tolerance = delay_tolerance,
    .quick = true,
    .alias = {{"min_time_between_cnps", "us"}},
    .vendor_setting = "NVIDIA's min_time_between_cnps"};

const Declaration trait::receiver_cnp_scope{
    .role = Role::receiver,
    .key = "cnp_scope",
    .meaning = "which QPs share one limit on the time between CNPs",
    .reference = Choice{0},
    .range = {Choice{0}, Choice{2}},
    .choices = {"qp", "source", "port"},
    .hidden = {when(receiver_cnp_delay, Beyond{})},
    .quick = true,
    .simulated_only = true,
    .vendor_setting = "NVIDIA's ROCE_CC_CNP_MODERATION"};

const Declaration trait::receiver_cnp_dscp{
    .role = Role::receiver,
    .key = "cnp_dscp",
    .meaning = "the DSCP of its congestion notifications (CNPs)",
    .reference = Count{48},
    .range = {Count{0}, Count{63}},
    .hidden = {sends_no_cnp()},
    .quick = true,
    .vendor_setting = "NVIDIA's cnp_dscp"};

const Declaration trait::receiver_cnp_on_loss{.role = Role::receiver,
                                              .key = "cnp_on_loss",
                                              .meaning = "whether it sends a CNP with a NAK",
                                              .reference = Flag{false},
                                              .range = false_or_true,
                                              .quick = true,
                                              .simulated_only = true,
                                              .vendor_setting = "NVIDIA's slow restart"};

Mechanism cnp_mechanism() {
  using namespace trait;
  return {.order = 100,
          .traits = {receiver_cnp_delay, receiver_cnp_interval, receiver_cnp_scope,
                     receiver_cnp_dscp, receiver_cnp_on_loss}};
}

}  // namespace rocelab
