#include "engine/scheduler.hpp"

#include <algorithm>

namespace rocelab {

Scheduler::Ticket Scheduler::at(Time time, Action action) {
  const Ticket ticket{std::max(time, now()), next_serial_++};
  actions_.emplace(ticket, std::move(action));
  return ticket;
}

void Scheduler::run_next_action() { actions_.extract(actions_.begin()).mapped()(); }

void Timer::set(Time time) {
  if (ticket_ && ticket_->first == time) return;
  clear();
  ticket_ = scheduler_.at(time, [this] {
    ticket_.reset();
    action_();
  });
}

void Timer::clear() {
  if (ticket_) scheduler_.cancel(*ticket_);
  ticket_.reset();
}

}  // namespace rocelab
