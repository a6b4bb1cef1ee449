#include "mechanisms/congestion_control/model/aimd.hpp"
#include "mechanisms/congestion_control/model/dcqcn.hpp"
#include "mechanisms/congestion_control/traits.hpp"
#include "mechanisms/models.hpp"

namespace rocelab {

namespace {

template <typename Algorithm>
auto factory_for(const Personality& personality) {
  return
      [personality](Rate line_rate) { return std::make_unique<Algorithm>(personality, line_rate); };
}

}  // namespace

void congestion_control_model(const Personality& personality, Behaviour& behaviour) {
  NicBehaviour& nic = behaviour.nic;
  nic.cnp_reaction = host_delay(personality, trait::sender_cnp_reaction);
  const auto same_port = [](const IpAddress&, const IpAddress&) { return true; };
  nic.shares_cnps = personality.chosen<decltype(nic.shares_cnps)>(
      trait::sender_rate_scope,
      {{"qp", nullptr}, {"destination", std::equal_to()}, {"port", same_port}});

  using enum RateControlParameters::Algorithm;
  switch (personality.parameters<RateControlParameters>().algorithm) {
    case dcqcn:
    case dcqcn_paper: nic.make_congestion_control = factory_for<Dcqcn>(personality); break;
    case aimd: nic.make_congestion_control = factory_for<Aimd>(personality); break;
    case none: break;
  }
}

}  // namespace rocelab
