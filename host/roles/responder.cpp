#include "roles/responder.hpp"

namespace rocelab {

Responder::Responder(Port& port, const Personality& personality)
    : port_(port), personality_(personality) {
  Reflexes reflexes = port.reflexes();
  const auto adopt = [&](Duration& delay, Trait trait) {
    delay = personality.get<Duration>(trait).value_or(Reflexes::longest);
  };
  adopt(reflexes.ack_delay, Trait::receiver_ack_delay);
  adopt(reflexes.nak_delay, Trait::receiver_nak_delay);
  adopt(reflexes.cnp_delay, Trait::receiver_cnp_delay);
  adopt(reflexes.cnp_interval, Trait::receiver_cnp_interval);
  port.arm(reflexes);
}

void Responder::accept(Qpn qp) {
  const auto ever = [&](Trait trait) { return personality_.get<Duration>(trait).has_value(); };
  Connection connection = port_.connection(qp);
  connection.acknowledge = ever(Trait::receiver_ack_delay);
  connection.nak_gaps = ever(Trait::receiver_nak_delay);
  connection.notify_marks = ever(Trait::receiver_cnp_delay);
  port_.connect(qp, connection);
}

}  // namespace rocelab
