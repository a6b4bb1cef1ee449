#include "mechanisms/models.hpp"
#include "mechanisms/send_window/traits.hpp"

namespace rocelab {

void send_window_model(const Personality& personality, Behaviour& behaviour) {
  // The top of the trait's range is the probe's own queue depth, and so means no limit.
  const auto limit = personality.at<Count>(trait::sender_messages_in_flight);
  if (Value(limit) < trait::sender_messages_in_flight.range.high)
    behaviour.nic.messages_in_flight = static_cast<std::uint32_t>(limit.number);
}

}  // namespace rocelab
