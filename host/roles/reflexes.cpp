#include "roles/reflexes.hpp"

namespace rocelab {

void arm_reflexes(Port& port, const Personality& personality) {
  using enum Trait;
  Reflexes reflexes = port.reflexes();
  const auto delay = [&](Trait trait) {
    return personality.get<Duration>(trait).value_or(Reflexes::longest);
  };
  reflexes.ack_delay = reflexes.read_delay = delay(receiver_ack_delay);
  reflexes.nak_delay = delay(receiver_nak_delay);
  reflexes.cnp_delay = delay(receiver_cnp_delay);
  reflexes.cnp_interval = delay(receiver_cnp_interval);
  reflexes.cnp_traffic_class =
      ecn_capable_class(static_cast<unsigned>(personality.at<Count>(receiver_cnp_dscp).number));
  reflexes.rewind_delay = delay(sender_nak_reaction);
  reflexes.recovery = static_cast<Recovery>(personality.at<Choice>(sender_recovery).index);
  reflexes.pause_delay = delay(sender_pfc_reaction);
  reflexes.pausable = personality.get<Duration>(sender_pfc_reaction) ? all_priorities : 0;
  port.arm(reflexes);
}

}  // namespace rocelab
