#include "sim/mac_pfc.hpp"

#include <algorithm>

namespace rocelab::sim {

Duration MacPfc::time_of(std::uint16_t quanta) const {
  return rate_.time_of(quanta * Pause::quantum_bytes);
}

void MacPfc::advance(Time now) {
  now_ = now;
  for (Priority priority = 0; paused_ != 0 && priority < priority_count; ++priority) {
    if (paused_until_[priority] <= now) paused_ &= static_cast<Priorities>(~only(priority));
  }
}

Time MacPfc::next_event() const {
  Time next = next_pause_;
  for (Priority priority = 0; paused_ != 0 && priority < priority_count; ++priority) {
    if ((paused_ & only(priority)) != 0) next = std::min(next, paused_until_[priority]);
  }
  return next;
}

void MacPfc::receive(Octets frame) {
  const std::optional<Pause> pause = parse_pause(frame);
  if (!pause) return;
  for (Priority priority = 0; priority < priority_count; ++priority) {
    if ((pause->priorities & only(priority)) != 0)
      paused_until_[priority] = now_ + time_of(pause->quanta[priority]);
  }
  paused_ |= pause->priorities;
  // A resume frame sets a timer that has already expired.
  advance(now_);
}

void MacPfc::request(Priorities priorities) {
  if (priorities == requested_) return;
  requested_ = priorities;
  next_pause_ = now_;
}

Frame MacPfc::take_pause() {
  Pause pause = Pause::of(requested_, Pause::max_quanta);
  pause.priorities |= announced_;
  announced_ = requested_;
  // Renew the pause when half of it has passed.
  next_pause_ = requested_ != 0 ? now_ + time_of(Pause::max_quanta / 2) : end_of_time;
  constexpr Mac locally_administered{0x02'00'00'00'00'01};
  return build_pause(locally_administered, pause);
}

}  // namespace rocelab::sim
