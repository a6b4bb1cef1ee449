#pragma once

#include "traits/trait.hpp"

// The send window: how much a sender leaves unacknowledged.
namespace rocelab::trait {

extern const Declaration sender_messages_in_flight;
extern const Declaration sender_ack_request_interval;

}  // namespace rocelab::trait
