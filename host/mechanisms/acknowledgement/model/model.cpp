#include "mechanisms/acknowledgement/traits.hpp"
#include "mechanisms/models.hpp"

namespace rocelab {

void acknowledgement_model(const Personality& personality, Behaviour& behaviour) {
  NicBehaviour& nic = behaviour.nic;
  // Each delay is set twice: for the replies that the engine sends by itself, and for those that
  // host software sends.
  nic.reflexes.ack_delay = reflex_delay(personality, trait::receiver_ack_delay);
  nic.reflexes.read_delay = nic.reflexes.ack_delay;
  nic.reflexes.nak_delay = reflex_delay(personality, trait::receiver_nak_delay);
  nic.ack_delay = host_delay(personality, trait::receiver_ack_delay);
  nic.nak_delay = host_delay(personality, trait::receiver_nak_delay);
  nic.acks_duplicates = personality.at<Flag>(trait::receiver_acks_duplicates).set;
  nic.ack_coalescing =
      static_cast<std::uint32_t>(personality.at<Count>(trait::receiver_ack_coalescing).number);
  if (!personality.at<Flag>(trait::receiver_checks_icrc).set)
    nic.port_hooks.on_arrival = [](Record& record) { record.bad_icrc = false; };
  behaviour.nic.spreads[Delay::ack] = personality.spread(trait::receiver_ack_delay);
  behaviour.nic.spreads[Delay::nak] = personality.spread(trait::receiver_nak_delay);
}

}  // namespace rocelab
