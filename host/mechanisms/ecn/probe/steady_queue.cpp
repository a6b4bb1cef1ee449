#include "mechanisms/ecn/probe/steady_queue.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "common/quantiles.hpp"
#include "probing/experiment.hpp"

namespace rocelab {
namespace {

SteadyQueue::MarkSample mark_sample_of(const SwitchTrial& trial, const QueuedFrame& entry) {
  return {.enqueue_depth = static_cast<int>(entry.entering.low),
          .dequeue_depth = static_cast<int>(entry.leaving.low) - 1,
          .marked = trial.frames[entry.index].marked};
}

}  // namespace

SteadyQueue::MarkSamples mark_samples_of(const SwitchTrial& trial,
                                         const std::vector<QueuedFrame>& queued) {
  SteadyQueue::MarkSamples samples;
  samples.reserve(queued.size());
  for (const QueuedFrame& entry : queued) samples.push_back(mark_sample_of(trial, entry));
  return samples;
}

// Measures how much the pipeline's delay varies during a hold. A hold cannot show that itself,
// because the wait in the queue hides it. So this sends at half the rate, where no queue forms.
//
// The delays are the same in both cases. A slow frame holds up those behind it. In a hold, frames
// are sent one gap apart, so each is delayed by one gap less than the one before. At half the rate,
// they are sent two gaps apart but leave the egress port one gap apart, so each is again delayed by
// one gap less.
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

SteadyQueue::DepthError SteadyQueue::depth_error() const {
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

void SteadyQueue::set_settling_frames(int frames) {
  if (frames > settling_frames_) {
    tallies_.clear();
    evidence_ = {};
  }
  settling_frames_ = frames;
}

SteadyQueue::MarkSamples SteadyQueue::hold(int depth, double frames) {
  const std::size_t fill = frames_for(depth);
  const auto wanted = static_cast<std::size_t>(std::ceil(frames));
  const SwitchTrial trial =
      queue_.hold_depth(fill, fill, settling_frames_ + wanted + fill, size_, transit_.usual);
  // Learn the drain rate from the first hold. It is the deepest, so its queue is the least likely
  // to have run empty.
  if (!std::exchange(knows_drain_gap_, true)) queue_.learn_drain_gap(trial);

  // The last `fill` frames leave while the queue drains.
  const std::size_t end = trial.frames.size() - fill;
  MarkSamples samples;
  std::vector<int> depths;
  for (const QueuedFrame& entry : estimate_depths(trial)) {
    const MarkSample& frame = samples.emplace_back(mark_sample_of(trial, entry));
    if (entry.index < end - wanted || entry.index >= end) continue;
    depths.push_back(frame.enqueue_depth);
    tallies_[frame.enqueue_depth].add(frame.marked);
    evidence_.consider(static_cast<double>(frame.enqueue_depth) * size_, trial, entry.index);
  }
  if (depths.empty()) throw Unmeasurable("the switch lost every frame of a steady queue");
  reached_ = median(depths);
  // Correct later holds by as much as this one missed its depth, unless the miss had another cause.
  // Lost frames mean that the buffer was full. An overshoot of a shallow depth may mean that a
  // stall of the pipeline emptied the queue, since the frames that it held up then stay queued.
  if (!trial.lost_any() && (reached_ < depth || depth > depth_error().shallower + 1))
    shortfall_ += depth - reached_;
  return samples;
}

bool SteadyQueue::sample(int depth, double frames) {
  const auto tallied = [&] { return pool_tallies(tallies_, depth, depth).tally.frames(); };
  const double enough = tallied() + 0.75 * frames;
  constexpr int max_tries = 4;
  for (int tries = 0; tries < max_tries && tallied() < enough; ++tries) hold(depth, frames);
  return tallied() >= enough;
}

SteadyQueue::MarkSamples SteadyQueue::hold_until_settled(int depth) {
  const std::size_t fill = frames_for(depth);
  const SwitchTrial trial = queue_.hold_depth(
      fill, fill, 2 * static_cast<std::size_t>(settling_frames_), size_, transit_.usual);
  return mark_samples_of(trial, estimate_depths(trial));
}

SteadyQueue::MarkSamples SteadyQueue::sweep(int depth, int frames) {
  const SwitchTrial trial = queue_.hold_depth(frames_for(depth), 1, frames, size_, transit_.usual);
  MarkSamples samples = mark_samples_of(trial, estimate_depths(trial));
  samples.erase(samples.begin(),
                samples.begin() + std::min<std::ptrdiff_t>(settling_frames_, std::ssize(samples)));
  return samples;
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

std::vector<QueuedFrame> SteadyQueue::estimate_depths(const SwitchTrial& trial) const {
  return queued_frames(trial, {transit_.usual, transit_.usual, transit_.usual});
}

}  // namespace rocelab
