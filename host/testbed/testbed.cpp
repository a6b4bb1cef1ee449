#include "testbed/testbed.hpp"

#include <fmt/core.h>

namespace rocelab {

Words play_names() { return {"sender", "switch", "receiver", "none"}; }

FabricCounts& FabricCounts::operator+=(const FabricCounts& other) {
  dropped += other.dropped;
  lossless_dropped += other.lossless_dropped;
  marked += other.marked;
  pauses += other.pauses;
  deepest = std::max(deepest, other.deepest);
  return *this;
}

void Job::pair_with(Job& other) {
  // A real host has no keys until it is connected, so it must be connected first.
  if (keys().empty()) {
    connect(other.keys());
    other.connect(keys());
  } else {
    other.connect(keys());
    connect(other.keys());
  }
}

Lag Rig::lag() const {
  const Lag own = own_lag();
  return {own.sending + path_.sending, own.receiving + path_.receiving, path_.path};
}

bool Rig::await(const std::function<bool()>& done, Duration device_time) {
  const Duration os_allowance = capabilities().software_driven ? Duration(1s) : Duration::zero();
  const Time deadline =
      loop().now() + device_time + os_allowance + 4 * cable_delay() + 2 * round_trip() + path_.path;
  // The lag is known only once the frames have left, and may grow during the wait.
  while (loop().now() < deadline + lag().sending) {
    if (loop().run_until(done, deadline + lag().sending)) return true;
  }
  return done();
}

std::optional<std::string> invalidity_of(Port& port) {
  const Counters counters = port.counters();
  if (counters.lost_records > 0) {
    return fmt::format("the engine lost {} records, because the host fell behind",
                       counters.lost_records);
  }
  if (counters.lost_reflexes > 0) {
    return fmt::format("the engine left {} frames unanswered, because a reflex's queue was full",
                       counters.lost_reflexes);
  }
  if (counters.lost_frames > 0) {
    return fmt::format("the engine lost {} frames, because it had no room to queue or delay them",
                       counters.lost_frames);
  }
  return {};
}

}  // namespace rocelab
