#include "transport/behaviour.hpp"

#include "common/error.hpp"

namespace rocelab {

std::optional<Duration> HostDelay::on(const Port& port) const {
  const Duration round_trip = port.round_trip();
  if (!wanted || *wanted >= round_trip) return wanted;
  if (stated_trait.empty()) return round_trip;
  throw RunError(
      "{} is timed by host software, which cannot keep {} with this engine's round trip; use {} "
      "or more, or --engine model",
      stated_trait, to_text(*wanted), to_text(round_trip));
}

}  // namespace rocelab
