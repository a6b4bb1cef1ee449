#include "mechanisms/models.hpp"
#include "mechanisms/timeouts/traits.hpp"

namespace rocelab {

void timeouts_model(const Personality& personality, Behaviour& behaviour) {
  NicBehaviour& nic = behaviour.nic;
  nic.ack_timeout = personality.get<Duration>(trait::sender_ack_timeout);
  nic.timeout_backoff = personality.at<Share>(trait::sender_timeout_backoff).value;
  if (const auto retries = personality.get<Count>(trait::sender_retry_count))
    nic.retry_count = retries->number;
}

}  // namespace rocelab
