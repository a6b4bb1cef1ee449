#include "workflows/analysis/pause_monitor.hpp"

#include <utility>

#include <fmt/core.h>

namespace rocelab::analysis {
namespace {

constexpr Duration min_storm_duration = 1ms;
constexpr std::size_t max_spans = 16;
constexpr std::size_t max_states = 4096;

}  // namespace

bool PauseMonitor::Burst::is_storm() const {
  return frames >= 4 && paused >= min_storm_duration && ratio(paused, until - first.time) >= 0.8;
}

void PauseMonitor::PriorityState::end_burst() {
  if (burst.is_storm()) {
    ++storms;
    if (burst.paused > worst.paused) worst = burst;
  }
  burst = {};
}

bool PauseMonitor::add(Mac source, const Pause& pause, const FrameTime& now, Rate link_rate) {
  const bool is_repeat = std::exchange(last_pause_, {source, pause}) == std::pair{source, pause};
  if (const FrameTime previous_frame = std::exchange(last_frame_, now);
      is_repeat && previous_frame.time == now.time)
    return false;
  if (states_.size() >= max_states) return true;
  for (Priority priority = 0; priority < priority_count; ++priority) {
    if ((pause.priorities & only(priority)) != 0)
      restart_timer(states_[{source, priority}],
                    link_rate.time_of(pause.quanta[priority] * Pause::quantum_bytes), now);
  }
  return true;
}

void PauseMonitor::restart_timer(PriorityState& state, Duration pause_time, const FrameTime& now) {
  Burst& burst = state.burst;
  const bool still_paused = burst.frames > 0 && now.time <= burst.until;
  if (!still_paused && pause_time == Duration::zero()) return;
  // An unpaused gap ends the burst if it exceeds 1 ms, or the total pause of the burst so far.
  if (!still_paused && now.time - burst.until > std::min(burst.paused, min_storm_duration))
    state.end_burst();
  if (burst.frames++ == 0) burst.first = now;
  if (!still_paused) {
    burst.span = spans_.size();
    if (burst.span < max_spans) spans_.push_back({now.time, now.time});
  }
  const bool had_latest_end = paused_until_ == burst.until;
  // A pause frame restarts the pause timer; it does not add to the remaining time.
  burst.paused += now.time + pause_time - (still_paused ? burst.until : now.time);
  burst.until = now.time + pause_time;
  burst.last = now;
  if (burst.span < spans_.size()) spans_[burst.span].until = burst.until;
  if (paused_until_ < burst.until) {
    paused_until_ = burst.until;
  } else if (had_latest_end) {
    // This pause was cut short, but another port or priority may still be paused.
    paused_until_ = burst.until;
    for (const auto& [key, other] : states_)
      paused_until_ = std::max(*paused_until_, other.burst.until);
  }
}

void PauseMonitor::report(Analysis& analysis) {
  analysis.pauses = spans_;
  for (auto& [key, state] : states_) {
    state.end_burst();
    if (state.storms == 0) continue;
    const Burst& worst = state.worst;
    Finding& finding = analysis.findings.emplace_back(Finding{FindingKind::pause_storm});
    finding.note({worst.first, worst.last}).count = state.storms;
    finding.delay.add(worst.paused);
    finding.text = fmt::format("{} kept priority {} paused for {} out of {}, with {} frames.",
                               to_text(key.first), key.second, to_text(worst.paused),
                               to_text(worst.until - worst.first.time), worst.frames);
    finding.filter = "eth.type == 0x8808";
  }
}

}  // namespace rocelab::analysis
