#include "mechanisms/forwarding/traits.hpp"
#include "mechanisms/models.hpp"
#include "wire/ethernet.hpp"

namespace rocelab {

void forwarding_model(const Personality& personality, Behaviour& behaviour) {
  auto& device = behaviour.network_switch;
  device.latency = personality.get<Duration>(trait::switch_latency);
  // The trait does not say what the DSCP becomes. A port that trusts no DSCP usually clears it.
  if (personality.at<Flag>(trait::switch_rewrites_dscp).set)
    device.rewrite_dscp = [](std::uint8_t /*dscp*/) -> std::uint8_t { return 0; };
  if (const std::optional<Bytes> mtu = personality.get<Bytes>(trait::switch_mtu)) {
    device.drops_at_ingress = [mtu = mtu->count](Octets frame) {
      return frame.size() - ethernet::header_of(frame) > mtu;
    };
  }
  behaviour.network_switch.spreads[Delay::forwarding] = personality.spread(trait::switch_latency);
}

}  // namespace rocelab
