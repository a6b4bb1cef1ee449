#include "mechanisms/forwarding/traits.hpp"
#include "mechanisms/models.hpp"
#include "wire/ethernet.hpp"

namespace rocelab {

void forwarding_model(const Personality& personality, Behaviour& behaviour) {
  auto& device = behaviour.network_switch;
  device.latency = personality.get<Duration>(trait::switch_latency);
  if (const std::optional<Bytes> mtu = personality.get<Bytes>(trait::switch_mtu)) {
    device.drops_at_ingress = [mtu = mtu->count](Octets frame) {
      return frame.size() - ethernet::header_of(frame) > mtu;
    };
  }
}

}  // namespace rocelab
