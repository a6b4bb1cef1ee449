#include "mechanisms/ecn/probe/steady_queue.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "common/quantiles.hpp"
#include "probing/experiment.hpp"

namespace rocelab {
namespace {

SteadyQueue::Passage passage_of(const SwitchTrial& trial, const QueuedFrame& entry) {
  return {.entering = static_cast<int>(entry.entering.low),
          .leaving = static_cast<int>(entry.leaving.low) - 1,
          .marked = trial.frames[entry.index].marked};
}

}  // namespace

SteadyQueue::Passages passages_of(const SwitchTrial& trial,
                                  const std::vector<QueuedFrame>& queued) {
  SteadyQueue::Passages passages;
  passages.reserve(queued.size());
  for (const QueuedFrame& entry : queued) passages.push_back(passage_of(trial, entry));
  return passages;
}

// A slow frame holds up those behind it. In a hold, each of them is one gap less late than the one
// before. At half the rate, each gains two gaps and waits one more for the egress port, which comes
// to the same. So the delays that can be seen at half the rate are those that a hold hides.
SteadyQueue::SteadyQueue(SwitchPath& path, SwitchQueue& queue, std::uint32_t size)
    : path_(path), queue_(queue), size_(size) {
  constexpr int frames = 2000;
  // The first frames have no others to hold them up.
  constexpr std::size_t lead_in = 32;
  const SwitchTrial trial = send_at_half_rate(frames);
  std::vector<Duration> times;
  for (std::size_t index = lead_in; index < trial.frames.size(); ++index) {
    const TrialFrame& frame = trial.frames[index];
    if (frame.arrived) times.push_back(*frame.arrived - frame.sent);
  }
  if (times.size() < frames / 2)
    throw Unmeasurable("the switch lost most of the frames that were sent at half its rate");
  std::ranges::sort(times);
  transit_ = {times.front(), median(times), times.back()};
  mean_transit_ = std::reduce(times.begin(), times.end()) / std::ssize(times);
}

SteadyQueue::Blur SteadyQueue::blur() const {
  const Lag lag = path_.rig().lag();
  const auto in_frames = [&](Duration time) {
    return static_cast<double>(
               (std::max(time, Duration::zero()) + lag.sending + lag.receiving).count()) /
           static_cast<double>(queue_.drain_gap(size_).count());
  };
  return {.deeper = in_frames(transit_.usual - transit_.low),
          .shallower = in_frames(transit_.high - transit_.usual),
          .bias = in_frames(mean_transit_ - transit_.usual)};
}

void SteadyQueue::set_settling(int frames) {
  if (frames > settling_) {
    tallies_.clear();
    examples_ = {};
  }
  settling_ = frames;
}

SteadyQueue::Passages SteadyQueue::hold(int depth, double frames) {
  const std::size_t fill = frames_for(depth);
  const auto wanted = static_cast<std::size_t>(std::ceil(frames));
  const SwitchTrial trial =
      queue_.hold_depth(fill, fill, settling_ + wanted + fill, size_, transit_.usual);
  // The first hold is the deepest, so its queue is the least likely to have run empty.
  if (!std::exchange(knows_drain_, true)) queue_.learn_drain_gap(trial);

  // The last `fill` frames leave while the queue drains.
  const std::size_t end = trial.frames.size() - fill;
  Passages passages;
  std::vector<int> depths;
  for (const QueuedFrame& entry : reckon(trial)) {
    const Passage& passage = passages.emplace_back(passage_of(trial, entry));
    if (entry.index < end - wanted || entry.index >= end) continue;
    depths.push_back(passage.entering);
    tallies_[passage.entering].add(passage.marked);
    examples_.consider(static_cast<double>(passage.entering) * size_, trial, entry.index);
  }
  if (depths.empty()) throw Unmeasurable("the switch lost every frame of a steady queue");
  reached_ = median(depths);
  // A miss says nothing about the aim if the buffer was full, or if a stall may have emptied the
  // queue. The frames that the stall held up then stay queued.
  if (!trial.lost_any() && (reached_ < depth || depth > blur().shallower + 1))
    shortfall_ += depth - reached_;
  return passages;
}

bool SteadyQueue::sample(int depth, double frames) {
  const auto tallied = [&] { return pool_tallies(tallies_, depth, depth).tally.frames(); };
  const double enough = tallied() + 0.75 * frames;
  constexpr int max_tries = 4;
  for (int tries = 0; tries < max_tries && tallied() < enough; ++tries) hold(depth, frames);
  return tallied() >= enough;
}

SteadyQueue::Passages SteadyQueue::visit(int depth) {
  const std::size_t fill = frames_for(depth);
  const SwitchTrial trial =
      queue_.hold_depth(fill, fill, 2 * static_cast<std::size_t>(settling_), size_, transit_.usual);
  return passages_of(trial, reckon(trial));
}

SteadyQueue::Passages SteadyQueue::sweep(int depth, int frames) {
  const SwitchTrial trial = queue_.hold_depth(frames_for(depth), 1, frames, size_, transit_.usual);
  Passages passages = passages_of(trial, reckon(trial));
  passages.erase(passages.begin(),
                 passages.begin() + std::min<std::ptrdiff_t>(settling_, std::ssize(passages)));
  return passages;
}

int SteadyQueue::marks_when_empty(int frames) {
  return static_cast<int>(
      std::ranges::count_if(send_at_half_rate(frames).frames, &TrialFrame::marked));
}

SwitchTrial SteadyQueue::send_at_half_rate(int frames) {
  path_.send(frames, path_.begin(size_),
             std::max(2 * queue_.drain_gap(size_), path_.min_gap(size_)));
  return path_.finish();
}

std::size_t SteadyQueue::frames_for(int depth) const {
  return static_cast<std::size_t>(std::max(depth + 1 + shortfall_, 1));
}

std::vector<QueuedFrame> SteadyQueue::reckon(const SwitchTrial& trial) const {
  return queued_frames(trial, {transit_.usual, transit_.usual, transit_.usual});
}

}  // namespace rocelab
