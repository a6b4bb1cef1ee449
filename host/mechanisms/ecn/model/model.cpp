#include "mechanisms/ecn/traits.hpp"
#include "mechanisms/models.hpp"

namespace rocelab {

void ecn_model(const Personality& personality, Behaviour& behaviour) {
  const std::optional<Bytes> kmin = personality.depth(trait::switch_ecn_kmin);
  if (!kmin) return;
  behaviour.network_switch.marking =
      Marking{.kmin = *kmin,
              .kmax = personality.depth(trait::switch_ecn_kmax).value_or(*kmin),
              .pmax = personality.at<Share>(trait::switch_ecn_pmax).value,
              .at_enqueue = personality.chosen<bool>(trait::switch_ecn_point,
                                                     {{"dequeue", false}, {"enqueue", true}})};
}

}  // namespace rocelab
