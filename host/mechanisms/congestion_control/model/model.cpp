#include "mechanisms/congestion_control/model/aimd.hpp"
#include "mechanisms/congestion_control/model/cnp_algorithm.hpp"
#include "mechanisms/congestion_control/model/dcqcn.hpp"
#include "mechanisms/congestion_control/traits.hpp"
#include "mechanisms/models.hpp"

namespace rocelab {

std::unique_ptr<CongestionControl> make_cnp_algorithm(const Personality& sender, Rate line_rate) {
  if (sender.parameters<RateControlParameters>().algorithm ==
      RateControlParameters::Algorithm::aimd)
    return std::make_unique<Aimd>(sender, line_rate);
  return std::make_unique<Dcqcn>(sender, line_rate);
}

void congestion_control_model(const Personality& personality, Behaviour& behaviour) {
  NicBehaviour& nic = behaviour.nic;
  nic.cnp_reaction = host_delay(personality, trait::sender_cnp_reaction);
  const auto same_port = [](const IpAddress&, const IpAddress&) { return true; };
  nic.shares_cnps = personality.chosen<decltype(nic.shares_cnps)>(
      trait::sender_rate_scope,
      {{"qp", nullptr}, {"destination", std::equal_to()}, {"port", same_port}});
  behaviour.nic.spreads[Delay::cnp_reaction] = personality.spread(trait::sender_cnp_reaction);
}

}  // namespace rocelab
