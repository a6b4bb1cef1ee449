#include "traits/mechanism.hpp"

#include "mechanisms/forwarding/traits.hpp"

namespace rocelab {

const Declaration trait::switch_latency{
    .role = Role::network_switch,
    .key = "latency",
    .meaning = "the time that a smallest frame spends in it, with its queues empty",
    .reference = 600ns,
    .range = {200ns, 100us},
    .tolerance = delay_tolerance,
    .quick = true};

// The largest RoCE packet over IPv4 is 4,160 bytes, so the range ends just below that.
const Declaration trait::switch_mtu{
    .role = Role::network_switch,
    .key = "mtu",
    .meaning = "the largest IP packet that it forwards, if a RoCE packet can be larger",
    .reference = Beyond{},
    .range = {Bytes{1280}, Bytes{4156}},
    .range_includes_beyond = true,
    .tolerance = {0, Bytes{4}},
    .simulated_only = true,
    .vendor_setting = "the MTU of its interfaces"};

const Declaration trait::switch_rewrites_dscp{
    .role = Role::network_switch,
    .key = "rewrites_dscp",
    .meaning = "whether it changes the DSCP of any frame",
    .reference = Flag{false},
    .range = false_or_true,
    .simulated_only = true,
    .vendor_setting = "the trust mode and the rewrite rules of its ports"};

Mechanism forwarding_mechanism() {
  using namespace trait;
  return {.order = 60, .traits = {switch_latency, switch_mtu, switch_rewrites_dscp}};
}

}  // namespace rocelab
