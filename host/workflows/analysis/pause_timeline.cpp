#include "workflows/analysis/pause_timeline.hpp"

#include <fmt/core.h>

namespace rocelab::analysis {
namespace {

constexpr Duration min_storm_duration = 1ms;
constexpr double min_paused_share = 0.1;
constexpr std::size_t max_spans = 16;
constexpr std::size_t max_states = 4096;

}  // namespace

bool PauseTimeline::Burst::is_storm() const {
  return frames >= 4 && paused >= min_storm_duration && share() >= 0.8;
}

void PauseTimeline::Burst::add(const Burst& later) {
  if (frames == 0) first = later.first;
  frames += later.frames;
  paused += later.paused;
  last = later.last;
  until = later.until;
}

void PauseTimeline::PriorityState::end_burst() {
  if (burst.frames == 0) return;
  total.add(burst);
  if (burst.first.time - episode.until >= 10ms) episode = {};
  episode.add(burst);
  if (episode.paused >= std::max(worst_episode.paused, min_storm_duration) &&
      episode.share() >= min_paused_share)
    worst_episode = episode;
  if (burst.is_storm()) {
    ++storms;
    if (burst.paused > worst.paused) worst = burst;
  }
  burst = {};
}

void PauseTimeline::add(Mac source, const Pause& pause, const FrameTime& now) {
  for (Priority priority = 0; priority < priority_count; ++priority) {
    if ((pause.priorities & only(priority)) == 0 ||
        (states_.size() >= max_states && !states_.contains({source, priority})))
      continue;
    restart_timer(states_[{source, priority}],
                  link_rate_.time_of(pause.quanta[priority] * Pause::quantum_bytes), now);
  }
}

void PauseTimeline::restart_timer(PriorityState& state, Duration pause_time, const FrameTime& now) {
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

void PauseTimeline::report(Analysis& analysis, const std::function<bool(Mac)>& is_on_this_rate) {
  // The same frames may pause several priorities. Those share one finding.
  std::map<std::tuple<Mac, std::uint64_t, std::uint64_t, Duration>, std::vector<Report>> alike;
  for (auto& [key, state] : states_) {
    const auto& [source, priority] = key;
    state.end_burst();
    const Burst& total = state.total;
    if (total.frames == 0 || !is_on_this_rate(source)) continue;
    const Duration duration = std::max(analysis.duration, total.until.time_since_epoch());
    const double share = ratio(total.paused, duration);
    analysis.paused_priorities.push_back({source, priority, total.frames, total.paused, share});

    const bool is_paused_throughout =
        state.storms == 0 && total.paused >= 100us && share >= min_paused_share;
    const Burst& worst = state.storms > 0       ? state.worst
                         : is_paused_throughout ? total
                                                : state.worst_episode;
    // One pause and its resume are ordinary flow control.
    if (worst.frames < 3) continue;
    alike[{source, worst.first.frame, worst.last.frame, worst.paused}].push_back(
        {priority, state.storms, worst,
         is_paused_throughout ? duration : worst.until - worst.first.time});
  }
  for (const auto& [key, group] : alike)
    analysis.findings.push_back(finding_of(std::get<Mac>(key), group));
}

Finding PauseTimeline::finding_of(Mac source, const std::vector<Report>& group) const {
  const auto& [priority, storms, worst, span] = group.front();
  Words priorities;
  for (const Report& one : group) priorities.push_back(std::to_string(one.priority));
  const std::string what =
      group.size() == priority_count
          ? "every priority"
          : (group.size() == 1 ? "priority " : "priorities ") + join(priorities, ", ");
  Finding finding{storms > 0 ? FindingKind::pause_storm : FindingKind::time_paused};
  finding.note({worst.first, worst.last}).count = storms > 0 ? storms : worst.frames;
  finding.delay.add(worst.paused);
  finding.text = fmt::format(
      "{} kept {} paused for {} out of {} ({:.0f}%), with {} frames, if its link runs at {}.",
      to_text(source), what, to_text(worst.paused), to_text(span), 100 * ratio(worst.paused, span),
      worst.frames, to_text(link_rate_));
  finding.filter = "eth.type == 0x8808";
  return finding;
}

}  // namespace rocelab::analysis
