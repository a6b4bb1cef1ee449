#include "pause_receiver.hpp"

#include <algorithm>

namespace independent_switch {

PauseReceiver::PauseReceiver(const Settings& settings, Cycle poll_phase)
    : watchdog_(settings.watchdog),
      obeyed_(settings.pfc.obeyed),
      reaction_(settings.pfc.reaction),
      poll_phase_(poll_phase) {}

void PauseReceiver::request(unsigned priority, Cycle length, Cycle now) {
  if (!contains(obeyed_, priority)) return;
  const Cycle due = now + reaction_;
  requests_.push_back({due, priority, length == never ? never : due + length});
  next_event_ = std::min(next_event_, due);
}

void PauseReceiver::advance(Cycle now) {
  if (now < next_event_) return;
  for (; !requests_.empty() && requests_.front().due <= now; requests_.pop_front())
    apply(requests_.front());
  next_event_ = requests_.empty() ? never : requests_.front().due;
  for (unsigned priority = 0; priority < priority_count; ++priority)
    next_event_ = std::min(next_event_, run_timers(priority, now));
}

Cycle PauseReceiver::detection_time(Cycle pause_start) const {
  if (watchdog_.detection == 0) return never;
  const Cycle exact = pause_start + watchdog_.detection;
  const Cycle poll = watchdog_.poll;
  return poll == 0 ? exact : exact + (poll_phase_ + poll - exact % poll) % poll;
}

void PauseReceiver::apply(const Request& request) {
  Timers& timers = timers_[request.priority];
  timers.pause_ends = request.until;
  if (request.until > request.due && !contains(paused_, request.priority)) {
    paused_ |= mask_of(request.priority);
    timers.storm_starts = detection_time(request.due);
  }
}

Cycle PauseReceiver::run_timers(unsigned priority, Cycle now) {
  Timers& timers = timers_[priority];
  if (contains(paused_, priority)) {
    if (now < timers.pause_ends) {
      if (now >= timers.storm_starts) stormed_ |= mask_of(priority);
      return contains(stormed_, priority) ? timers.pause_ends
                                          : std::min(timers.pause_ends, timers.storm_starts);
    }
    paused_ &= ~mask_of(priority);
    timers.storm_ends = now + watchdog_.restoration;
  }
  if (now >= timers.storm_ends) stormed_ &= ~mask_of(priority);
  return contains(stormed_, priority) ? timers.storm_ends : never;
}

}  // namespace independent_switch
