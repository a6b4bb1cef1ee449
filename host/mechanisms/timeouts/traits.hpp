#pragma once

#include "traits/trait.hpp"

// Retransmission timeouts: what a sender does when it hears nothing at all.
namespace rocelab::trait {

extern const Declaration sender_ack_timeout;
extern const Declaration sender_timeout_backoff;
extern const Declaration sender_retry_count;

}  // namespace rocelab::trait
