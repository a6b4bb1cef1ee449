#include <bit>

#include "mechanisms/models.hpp"
#include "mechanisms/send_window/ack_interval.hpp"
#include "mechanisms/send_window/traits.hpp"

namespace rocelab {

void send_window_model(const Personality& personality, Behaviour& behaviour) {
  NicBehaviour& nic = behaviour.nic;
  // The top of the trait's range is the probe's own queue depth, and so means no limit.
  const auto limit = personality.at<Count>(trait::sender_messages_in_flight);
  if (Value(limit) < trait::sender_messages_in_flight.range.high)
    nic.messages_in_flight = static_cast<std::uint32_t>(limit.number);

  const std::optional<std::uint32_t> interval = ack_interval_in_use(personality);
  nic.ack_request_interval = interval;
  if (!interval || std::has_single_bit(*interval)) return;
  // The engine counts only in powers of two. The receive path's model may have set this hook too.
  nic.port_hooks.on_departure = [every = *interval,
                                 earlier = nic.port_hooks.on_departure](Packet& packet) {
    if (earlier) earlier(packet);
    if (packet.is_data() && service_of(packet.opcode) == Service::rc &&
        packet.psn.value() % every == 0)
      packet.ack_request = true;
  };
}

}  // namespace rocelab
