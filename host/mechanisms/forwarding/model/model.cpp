#include "mechanisms/forwarding/traits.hpp"
#include "mechanisms/models.hpp"

namespace rocelab {

void forwarding_model(const Personality& personality, Behaviour& behaviour) {
  behaviour.network_switch.latency = personality.get<Duration>(trait::switch_latency);
}

}  // namespace rocelab
