#include "transmitter.hpp"

#include <algorithm>
#include <cmath>

namespace independent_switch {

Transmitter::Transmitter(Core& core, std::size_t port, Cycle poll_phase)
    : core_(&core),
      port_(port),
      pause_sender_(core.settings.pfc),
      pause_receiver_(core.settings, poll_phase),
      queues_(core),
      errata_(core.settings, port) {
  // A host that does not report the link's rate has 100G ports.
  link_up(100'000'000'000);
}

void Transmitter::link_up(std::uint64_t bits_per_second) {
  quantum_ = 512e12 / static_cast<double>(bits_per_second) / core_->settings.clock_period_ps;
}

void Transmitter::obey(const Pause& pause) {
  for (unsigned priority = 0; priority < priority_count; ++priority) {
    if (!contains(pause.priorities, priority)) continue;
    const auto length = static_cast<Cycle>(std::ceil(pause.quanta[priority] * quantum_));
    pause_receiver_.request(priority, length, core_->now);
  }
}

void Transmitter::obey(PriorityMask paused) {
  for (unsigned priority = 0; priority < priority_count; ++priority)
    if (contains(paused ^ paused_by_mac_, priority))
      pause_receiver_.request(priority, contains(paused, priority) ? never : 0, core_->now);
  paused_by_mac_ = paused;
}

bool Transmitter::continue_frame(Bus& bus) {
  if (!bus.is_beat_taken()) return false;
  if (!bus.is_last_beat()) {
    offered_ += bus.offer(*frame_, offered_);
    return false;
  }
  bus.offer_nothing();
  core_->pool.release(*frame_);
  frame_ = nullptr;
  return true;
}

void Transmitter::run_timers() {
  if (core_->now < pause_receiver_.next_event()) return;
  const PriorityMask blocked = pause_receiver_.blocked();
  pause_receiver_.advance(core_->now);
  if ((blocked & ~pause_receiver_.blocked()) != 0) errata_.on_resume(core_->now);
  queues_.set_dropping(pause_receiver_.dropping());
}

void Transmitter::start_frame(Bus& bus) {
  if (is_sending()) return;
  if (const auto pause = pause_sender_.poll(core_->buffer.congested(port_), quantum_, core_->now)) {
    frame_ = &core_->pool.acquire();
    build_pause(*frame_, port_, *pause);
  } else if (core_->now >= errata_.held_until()) {
    frame_ = queues_.pop(pause_receiver_.blocked());
    if (is_sending() && core_->settings.errata.spaces_frames())
      errata_.on_frame_start(*frame_, core_->now);
  }
  if (is_sending()) offered_ = bus.offer(*frame_, 0);
}

Cycle Transmitter::next_event() const {
  const Cycle pause_due =
      is_sending() ? never : pause_sender_.next_event(core_->buffer.congested(port_));
  const Cycle hold_ends = errata_.held_until() > core_->now ? errata_.held_until() : never;
  return std::min({pause_due, hold_ends, pause_receiver_.next_event()});
}

}  // namespace independent_switch
