#include "probing/switch_trial.hpp"

#include <algorithm>

#include "probing/trace.hpp"

namespace rocelab {

std::size_t SwitchTrial::arrived_after(Time moment) const {
  return static_cast<std::size_t>(std::ranges::count_if(
      frames, [&](const TrialFrame& frame) { return frame.arrived > moment; }));
}

Evidence SwitchTrial::evidence(std::size_t index) const {
  const TrialFrame& frame = frames[index];
  return evidence_of({.direction = Direction::received,
                      .packet = {.opcode = opcode,
                                 .psn = first_psn + index,
                                 .traffic_class = frame.marked ? ecn::congested : ecn::capable},
                      .first_bit = frame.arrived.value_or(Time())});
}

Evidence SwitchTrial::sent_evidence(std::size_t index) const {
  return evidence_of({.direction = Direction::sent,
                      .packet = {.opcode = opcode, .psn = first_psn + index},
                      .first_bit = frames[index].sent});
}

void SwitchTrial::note_pause(const Pause& pause, Time at, Rate rate) {
  const Priorities paused = paused_priorities(pause);
  if (paused == 0) {
    if ((pause.priorities & xoff_priorities) != 0 && !xon_at) xon_at = at;
    return;
  }
  if (!xoff_at) xoff_at = at;
  xon_at.reset();
  xoff_priorities |= paused;
  last_xoff_at = at;
  std::uint16_t quanta = 0;
  for (Priority priority = 0; priority < priority_count; ++priority) {
    if ((paused & only(priority)) != 0) quanta = std::max(quanta, pause.quanta[priority]);
  }
  xoff_duration = rate.time_of(quanta * Pause::quantum_bytes);
}

Priorities paused_priorities(const Pause& pause) {
  Priorities paused = 0;
  for (Priority priority = 0; priority < priority_count; ++priority) {
    if (pause.quanta[priority] > 0) paused |= only(priority);
  }
  return paused & pause.priorities;
}

}  // namespace rocelab
