#include "roles/switch.hpp"

namespace rocelab {

Switch::Switch(Port& first, Port& second, const Personality& personality)
    : first_(first), second_(second) {
  if (const std::optional<Duration> latency = personality.get<Duration>(Trait::switch_latency)) {
    first.forward_to(second, {.latency = *latency});
    second.forward_to(first, {.latency = *latency});
  }
}

Switch::~Switch() {
  first_.stop_forwarding();
  second_.stop_forwarding();
}

}  // namespace rocelab
