#include "mechanisms/ecn/traits.hpp"
#include "mechanisms/models.hpp"
#include "mechanisms/pfc/traits.hpp"

namespace rocelab {

void pfc_model(const Personality& personality, Behaviour& behaviour) {
  using namespace trait;
  Reflexes& sender = behaviour.nic.reflexes;
  sender.pause_delay = reflex_delay(personality, sender_pfc_reaction);
  sender.pausable = personality.get<Duration>(sender_pfc_reaction) ? all_priorities : 0;

  SwitchBehaviour& device = behaviour.network_switch;
  device.watchdog = personality.get<Duration>(switch_pfc_watchdog);
  device.lossless = personality.at<Dscps>(switch_lossless_dscp);
  const std::optional<Bytes> xoff = personality.get<Bytes>(switch_pfc_xoff);
  device.capacity = xoff.value_or(std::get<Bytes>(switch_pfc_xoff.reference));
  if (xoff && device.lossless != Dscps()) {
    device.pausing = Pausing{*xoff, personality.depth(switch_pfc_xon).value_or(Bytes()),
                             device.lossless.priorities()};
  } else if (const std::optional<Bytes> kmin = personality.depth(switch_ecn_kmin)) {
    // A switch that never pauses needs a buffer deeper than Kmax, here by an eighth. Otherwise it
    // would drop frames before it marked all of them.
    const Bytes kmax = personality.depth(switch_ecn_kmax).value_or(*kmin);
    device.capacity = std::max(device.capacity, Bytes{kmax.count + kmax.count / 8});
  }
  // A port is paused when its bytes reach alpha x (buffer - its bytes - others). Solved for its
  // bytes, that threshold is pfc_xoff less alpha / (1 + alpha) of the others.
  if (const double alpha = personality.at<Share>(switch_buffer_alpha).value; alpha > 0) {
    device.threshold_drop = [slope = alpha / (1 + alpha)](Bytes others) {
      return Bytes{static_cast<std::uint64_t>(slope * static_cast<double>(others.count))};
    };
  }
  device.capacity.count += personality.at<Bytes>(switch_pfc_headroom).count;
  behaviour.nic.spreads[Delay::pause_reaction] = personality.spread(trait::sender_pfc_reaction);
}

}  // namespace rocelab
