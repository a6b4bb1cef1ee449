#pragma once

#include "traits/trait.hpp"

// Acknowledgement: which requests a receiver answers with an ACK or a NAK, and how soon.
namespace rocelab::trait {

extern const Declaration receiver_ack_delay;
extern const Declaration receiver_nak_delay;
extern const Declaration receiver_acks_duplicates;
extern const Declaration receiver_checks_icrc;
extern const Declaration receiver_ack_coalescing;

}  // namespace rocelab::trait
