#include "engine/soft/pauses.hpp"

namespace rocelab {

void Pauses::advance(Time now) {
  while (next_change() <= now) {
    const auto [at, pause] = pop(pending_);
    for (Priority priority = 0; priority < priority_count; ++priority) {
      const std::uint16_t quanta = pause.quanta[priority];
      // Zero quanta end a pause early, but must not move the end of one that is already over.
      if ((pause.priorities & only(priority)) != 0 && (quanta > 0 || ends_[priority] > at)) {
        ends_[priority] = at + rate_.time_of(quanta * Pause::quantum_bytes);
      }
    }
  }
}

}  // namespace rocelab
