#include "mechanisms/loss_recovery/traits.hpp"
#include "mechanisms/models.hpp"

namespace rocelab {

void loss_recovery_model(const Personality& personality, Behaviour& behaviour) {
  NicBehaviour& nic = behaviour.nic;
  nic.reflexes.recovery = personality.chosen<Recovery>(trait::sender_recovery,
                                                       {{"go-back-n", Recovery::go_back_n},
                                                        {"go-back-0", Recovery::go_back_0},
                                                        {"selective-repeat", Recovery::go_back_n}});
  nic.reflexes.rewind_delay = reflex_delay(personality, trait::sender_nak_reaction);
  nic.nak_reaction = host_delay(personality, trait::sender_nak_reaction);
  nic.read_gap_reaction = host_delay(personality, trait::sender_read_gap_reaction);
  nic.selective_repeat = personality.at<Choice>(trait::sender_recovery) ==
                         choice_named(trait::sender_recovery, "selective-repeat");
  behaviour.nic.spreads[Delay::nak_reaction] = personality.spread(trait::sender_nak_reaction);
  behaviour.nic.spreads[Delay::read_gap_reaction] =
      personality.spread(trait::sender_read_gap_reaction);
}

}  // namespace rocelab
