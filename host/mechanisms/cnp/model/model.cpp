#include "mechanisms/cnp/traits.hpp"
#include "mechanisms/models.hpp"

namespace rocelab {

void cnp_model(const Personality& personality, Behaviour& behaviour) {
  NicBehaviour& nic = behaviour.nic;
  nic.notifies_marks = personality.get<Duration>(trait::receiver_cnp_delay).has_value();
  nic.reflexes.cnp_delay = reflex_delay(personality, trait::receiver_cnp_delay);
  nic.reflexes.cnp_interval = reflex_delay(personality, trait::receiver_cnp_interval);
  const auto dscp = personality.at<Count>(trait::receiver_cnp_dscp);
  nic.reflexes.cnp_traffic_class = ecn_capable_class(static_cast<unsigned>(dscp.number));

  PortHooks& hooks = nic.port_hooks;
  // The hook maps a sender's IP address to a key. QPs with equal keys share one CNP rate limiter.
  const auto one_key_for_all = [](const IpAddress&) { return IpAddress(); };
  hooks.cnp_interval_key = personality.chosen<decltype(hooks.cnp_interval_key)>(
      trait::receiver_cnp_scope,
      {{"qp", nullptr}, {"source", std::identity()}, {"port", one_key_for_all}});
  if (personality.at<Flag>(trait::receiver_cnp_on_loss).set)
    hooks.is_followed_by_cnp = &Packet::is_sequence_nak;
  behaviour.nic.spreads[Delay::cnp] = personality.spread(trait::receiver_cnp_delay);
}

}  // namespace rocelab
