#include "roles/switch.hpp"

#include "base/error.hpp"

namespace rocelab {

Switch::Switch(Port& first, Port& second, const Personality& personality, Jitter jitter)
    : jitter_(jitter) {
  const std::optional<Duration> latency = personality.get<Duration>(Trait::switch_latency);
  if (latency) records_ = {forward(first, second, *latency), forward(second, first, *latency)};
}

Subscription Switch::forward(Port& from, Port& to, Duration latency) {
  if (latency < from.round_trip()) {
    throw RunError("a switch latency of {} is less than this engine's round trip of {}; use more",
                   to_text(latency), to_text(from.round_trip()));
  }
  from.keep_whole_frames(true);
  return from.listen([this, &to, latency](const Record& record) {
    if (record.received() && !record.bad_fcs)
      to.send(record.bytes, record.last_bit + jitter_.on(latency));
  });
}

}  // namespace rocelab
