#include "analysis/pause_watch.hpp"

#include <utility>

#include <fmt/core.h>

namespace rocelab::analysis {
namespace {

constexpr Duration shortest_storm = 1ms;
constexpr std::size_t most_spans = 16;
constexpr std::size_t most_watched = 4096;

}  // namespace

bool PauseWatch::Train::is_storm() const {
  return frames >= 4 && paused >= shortest_storm && ratio(paused, until - first.time) >= 0.8;
}

void PauseWatch::Watched::end_train() {
  if (train.is_storm()) {
    ++storms;
    if (train.paused > worst.paused) worst = train;
  }
  train = {};
}

bool PauseWatch::add(Mac source, const Pause& pause, const Moment& now, Rate link) {
  const bool repeats = std::exchange(last_, {source, pause}) == std::pair{source, pause};
  if (const Moment before = std::exchange(last_moment_, now); repeats && before.time == now.time)
    return false;
  if (watched_.size() >= most_watched) return true;
  for (Priority priority = 0; priority < priority_count; ++priority) {
    if ((pause.priorities & only(priority)) != 0)
      follow(watched_[{source, priority}],
             link.time_of(pause.quanta[priority] * Pause::quantum_bytes), now);
  }
  return true;
}

void PauseWatch::follow(Watched& watched, Duration length, const Moment& now) {
  Train& train = watched.train;
  const bool holds = train.frames > 0 && now.time <= train.until;
  if (!holds && length == Duration::zero()) return;
  if (!holds && now.time - train.until > std::min(train.paused, shortest_storm))
    watched.end_train();
  if (train.frames++ == 0) train.first = now;
  if (!holds) {
    train.span = spans_.size();
    if (train.span < most_spans) spans_.push_back({now.time, now.time});
  }
  // A frame replaces the timer.
  const bool was_last = paused_until_ == train.until;
  train.paused += now.time + length - (holds ? train.until : now.time);
  train.until = now.time + length;
  train.last = now;
  if (train.span < spans_.size()) spans_[train.span].until = train.until;
  if (was_last || paused_until_ < train.until) paused_until_ = train.until;
}

void PauseWatch::report(Analysis& analysis) {
  analysis.pauses = spans_;
  for (auto& [whose, watched] : watched_) {
    watched.end_train();
    if (watched.storms == 0) continue;
    const Train& worst = watched.worst;
    Finding& finding = analysis.findings.emplace_back(Finding{Kind::pause_storm});
    finding.seen({worst.first, worst.last}).count = watched.storms;
    finding.delay.add(worst.paused);
    finding.text = fmt::format("{} kept priority {} paused for {} out of {}, with {} frames.",
                               to_text(whose.first), whose.second, to_text(worst.paused),
                               to_text(worst.until - worst.first.time), worst.frames);
    finding.filter = "eth.type == 0x8808";
  }
}

}  // namespace rocelab::analysis
