#include "traits/mechanism.hpp"

#include "mechanisms/acknowledgement/traits.hpp"
#include "mechanisms/reordering/traits.hpp"

namespace rocelab {

const Declaration trait::receiver_ack_delay{.role = Role::receiver,
                                            .key = "ack_delay",
                                            .meaning = "the time from a request to its ACK",
                                            .reference = 1us,
                                            .range = {500ns, 1ms},
                                            .tolerance = delay_tolerance,
                                            .quick = true};

const Declaration trait::receiver_nak_delay{
    .role = Role::receiver,
    .key = "nak_delay",
    .meaning = "the time from the first packet past a gap to the NAK",
    .reference = 2us,
    .range = {500ns, 1ms},
    .hidden = {when(receiver_out_of_order, /*accept*/ Choice{2})},
    .tolerance = delay_tolerance,
    .quick = true};

const Declaration trait::receiver_acks_duplicates{
    .role = Role::receiver,
    .key = "acks_duplicates",
    .meaning = "whether it acknowledges a duplicate packet",
    .reference = Flag{true},
    .range = false_or_true,
    .quick = true};

const Declaration trait::receiver_checks_icrc{
    .role = Role::receiver,
    .key = "checks_icrc",
    .meaning = "whether it drops a packet with a bad ICRC",
    .reference = Flag{true},
    .range = false_or_true,
    .quick = true,
    .simulated_only = true};

const Declaration trait::receiver_ack_coalescing{
    .role = Role::receiver,
    .key = "ack_coalescing",
    .meaning = "how many requests for an ACK it may answer with one",
    .reference = Count{1},
    .range = {Count{1}, Count{64}}};

Mechanism acknowledgement_mechanism() {
  using namespace trait;
  return {.order = 90,
          .traits = {receiver_ack_delay, receiver_nak_delay, receiver_acks_duplicates,
                     receiver_checks_icrc, receiver_ack_coalescing}};
}

}  // namespace rocelab
