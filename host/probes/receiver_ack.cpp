#include "probes/experiments.hpp"
#include "probes/receiver_link.hpp"
#include "probes/samples.hpp"

namespace rocelab {

/// Sends one packet at a time, so that no ACK is coalesced or waits behind another.
Fingerprint measure_ack_delay(Rig& receiver) {
  ReceiverLink link(receiver);
  const Measurement delay = sample_until_tight(
      [&]() -> std::vector<Sample> {
        const Seen request = link.send();
        return {delay_between(request, link.await_ack(), receiver)};
      },
      receiver.tolerance());
  link.finish();
  return {{Trait::receiver_ack_delay, delay}};
}

}  // namespace rocelab
