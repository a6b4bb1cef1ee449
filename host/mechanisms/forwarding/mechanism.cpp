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

Mechanism forwarding_mechanism() {
  using namespace trait;
  return {.order = 60, .traits = {switch_latency}};
}

}  // namespace rocelab
