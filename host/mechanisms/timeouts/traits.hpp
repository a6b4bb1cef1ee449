#pragma once

#include "traits/trait.hpp"

// Retransmission timeouts: what a sender does when it hears nothing at all.
namespace rocelab::trait {

extern const Declaration sender_ack_timeout;
extern const Declaration sender_timeout_backoff;
extern const Declaration sender_retry_count;
extern const Declaration sender_timeout_rule;
extern const Declaration sender_min_timeout;
extern const Declaration sender_give_up_time;

}  // namespace rocelab::trait
