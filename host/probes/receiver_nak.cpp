#include "probes/experiments.hpp"
#include "probes/receiver_link.hpp"
#include "probes/samples.hpp"

namespace rocelab {

/// Skips a PSN, and then fills the gap, because a receiver sends only one NAK for each.
Fingerprint measure_nak_delay(Rig& receiver) {
  ReceiverLink link(receiver);
  const Measurement delay = sample_answers(
      [&]() -> std::optional<Sample> {
        const Seen past_gap = link.send(1);
        const std::optional<Seen> nak = link.trace().await(
            Direction::received,
            [&](const Packet& packet) {
              return packet.is_sequence_nak() && packet.psn + 1 == past_gap.packet.psn;
            },
            longest_answer);
        std::optional<Sample> sample;
        if (nak) sample = delay_between(past_gap, *nak, receiver);
        link.send();
        link.await_ack();
        return sample;
      },
      receiver.tolerance(), "NAK");
  link.finish();
  return {{Trait::receiver_nak_delay, delay}};
}

}  // namespace rocelab
