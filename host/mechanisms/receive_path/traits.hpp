#pragma once

#include "traits/trait.hpp"

// The receive path: what makes a receiver's NIC fall behind the wire.
namespace rocelab::trait {

extern const Declaration receiver_drain_rate;
extern const Declaration receiver_address_cache;
extern const Declaration receiver_rnr_stalls_port;
extern const Declaration receiver_migreq0_slow_path;
extern const Declaration receiver_read_depth;

}  // namespace rocelab::trait
