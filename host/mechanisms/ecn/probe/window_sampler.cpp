#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include "common/quantiles.hpp"
#include "mechanisms/ecn/probe/mark_evidence.hpp"
#include "mechanisms/ecn/probe/mark_sampler.hpp"
#include "probing/experiment.hpp"
#include "probing/switch_queue.hpp"

namespace rocelab {
namespace {

/// Time limits for one trial and for the whole experiment. A queue that drains slowly ends up with
/// wide intervals.
constexpr Duration trial_timeout = 30s;
constexpr Duration experiment_timeout = 300s;

/// Corrects arrival times for delays in the tester's operating system. Frames that arrive in a
/// bunch were held up after leaving the queue, so each is moved back to at least 0.9 typical gaps
/// before the next. This also keeps the times in order.
void undo_bunching(SwitchTrial& trial) {
  std::vector<Time*> arrivals;
  for (TrialFrame& frame : trial.frames) {
    if (frame.arrived) arrivals.push_back(&*frame.arrived);
  }
  constexpr std::int64_t gaps_per_mean = 8;
  std::vector<Duration> gaps;
  for (std::size_t index = gaps_per_mean; index < arrivals.size(); ++index)
    gaps.push_back((*arrivals[index] - *arrivals[index - gaps_per_mean]) / gaps_per_mean);
  const Duration gap = gaps.empty() ? Duration() : std::max(median(gaps) * 9 / 10, Duration());
  for (std::size_t index = arrivals.size(); index-- > 1;)
    *arrivals[index - 1] = std::min(*arrivals[index - 1], *arrivals[index] - gap);
}

/// A MarkSampler that sets the queue's depth by keeping a fixed window of frames in flight.
///
/// Linux's RED marks by a moving average of the depth. The average settles in about as many frames
/// as fit in `ecn_kmin` bytes. So a frame is counted only after the queue has been steady for that
/// long, and is counted at that steady depth.
class WindowSampler final : public MarkSampler {
 public:
  explicit WindowSampler(SwitchPath& path)
      : path_(path), rig_(path.rig()), size_(path.sizes().largest), start_(rig_.loop().now()) {}

  Budget budget() const override {
    return {.min_per_sample = 100, .max_per_sample = 2000, .per_trait = 6000};
  }

  void scan_depths() override {
    for (std::size_t window = 8;; window += window / 2) {
      const WindowResult result = measure(window, 150);
      if (result.saturated) return;
      if (result.lossy) {
        capacity_frames_ = std::max<std::size_t>(static_cast<std::size_t>(result.depth), 2);
        measure(capacity_frames_, 1000);
        return;
      }
      // If under half of a large window is queued, the egress port keeps up with the tester.
      if (window >= 64 && 2 * result.depth < static_cast<double>(window)) throw NeedsSlowEgress();
      if (window * size_ > SwitchQueue::max_depth.count) return;
      if (out_of_time()) {
        throw OutOfReach(
            fmt::format("the queue drains too slowly to try depths past {}; raise its rate",
                        to_text(Bytes{window * size_})));
      }
    }
  }

  void sample(double low, double high, double frames) override {
    if (out_of_time()) return;
    const double window = std::round((low + high) / 2 / size_ + frames_outside_queue_);
    measure(std::clamp<std::size_t>(static_cast<std::size_t>(std::max(window, 0.0)), 2,
                                    capacity_frames_),
            static_cast<std::size_t>(frames));
  }

  const MarkCounts& counts() const override { return counts_; }
  std::optional<MarkingPoint> point() const override { return point_; }
  std::vector<Evidence> evidence() const override { return evidence_.evidence(); }

 private:
  /// The outcome of one trial with a fixed window.
  struct WindowResult {
    /// The median depth, in frames.
    double depth = 0;
    bool lossy = false;
    /// Practically every frame was marked.
    bool saturated = false;
  };

  bool out_of_time() const { return rig_.loop().now() - start_ > experiment_timeout; }

  /// Keeps `window` frames in flight until `total` have been sent, by sending one for each that
  /// arrives. The send times are then corrected for the tester's lag.
  SwitchTrial run_window(std::size_t window, std::size_t total) {
    Loop& loop = rig_.loop();
    const Duration gap = path_.min_gap(size_);
    Time next_send = path_.begin(size_);
    const Time deadline = next_send + trial_timeout;
    const SwitchTrial& trial = path_.current_trial();
    std::vector<Duration> lags;
    rig_.forget_lag();
    const auto has_room = [&] { return trial.frames.size() - trial.settled < window; };
    while (trial.frames.size() < total && loop.now() < deadline) {
      const std::size_t count = window - (trial.frames.size() - trial.settled);
      next_send = std::max(next_send, rig_.port(0).earliest(/*commands=*/3));
      path_.send(count, next_send, gap);
      next_send += gap * static_cast<std::int64_t>(count);
      loop.run_until(next_send + rig_.round_trip());
      lags.resize(trial.frames.size(), rig_.lag().sending);
      rig_.forget_lag();
      if (!rig_.await(has_room, answer_timeout)) break;
    }
    SwitchTrial whole = path_.finish();
    Time latest;
    for (std::size_t index = 0; index < lags.size(); ++index)
      whole.frames[index].sent = latest = std::max(latest, whole.frames[index].sent + lags[index]);
    undo_bunching(whole);
    return whole;
  }

  /// Runs one trial, and counts the marks of up to `frames` frames after RED's average has settled.
  /// RED's weight is unknown, so a slow and a fast moving average must both be near the median
  /// depth.
  WindowResult measure(std::size_t window, std::size_t frames) {
    const auto target = static_cast<double>(window);
    // How far, in frames, the depth may stray and still count as steady.
    const double slack = 1 + target / 64;
    // The time constant of the moving average, in frames.
    const double tau = 2 * std::min(target, min_marked_window_);
    // Skip the frames that fill the window, and those in which the average settles. Its distance
    // from the depth shrinks by a factor of e every `tau` frames, and must fall to `slack`.
    const auto settling_frames =
        window + static_cast<std::size_t>(tau * std::log(std::max(target, last_window_) / slack));
    const SwitchTrial trial = run_window(window, settling_frames + frames);
    last_window_ = target;
    const Duration usual = path_.transit().usual;
    const std::vector<QueuedFrame> queued = queued_frames(trial, {usual, usual, usual});
    std::vector<std::size_t> depths;
    for (const QueuedFrame& entry : queued) {
      if (entry.index >= settling_frames) depths.push_back(entry.entering.low);
    }
    WindowResult result{.depth = static_cast<double>(peak_of(queued).low),
                        .lossy = trial.lost_any()};
    if (depths.empty()) return result;
    result.depth = static_cast<double>(median(depths));
    if (!result.lossy) frames_outside_queue_ = std::min(target - result.depth, 4.0);

    MarkCounts::Totals totals;
    // The slow and the fast moving average of the depth.
    std::array<double, 2> averages{result.depth, result.depth};
    // The indexes of one unmarked and one marked frame. Zero means that there is none.
    std::array<std::size_t, 2> examples{};
    for (const QueuedFrame& entry : queued) {
      if (entry.index < window) continue;
      averages[0] += (static_cast<double>(entry.entering.low) - averages[0]) / tau;
      averages[1] += (static_cast<double>(entry.entering.low) - averages[1]) / (1 + tau / 8);
      const auto steady = [&](double average) { return std::abs(average - result.depth) < slack; };
      if (entry.index < settling_frames || !std::ranges::all_of(averages, steady)) continue;
      const bool marked = trial.frames[entry.index].marked;
      totals = {totals.frames + 1, totals.marks + (marked ? 1 : 0)};
      examples.at(marked ? 1 : 0) = entry.index;
    }
    if (totals.frames < 30) return result;
    // A few unmarked frames are ignored, since an unnoticed stall of the tester can make the queue
    // dip.
    result.saturated = totals.marks > 0.97 * totals.frames;
    if (result.saturated) {
      totals.frames = totals.marks;
      examples[0] = 0;
      find_marking_point(trial);
    }
    if (totals.marks > 0) min_marked_window_ = std::min(min_marked_window_, target);
    counts_.add({result.depth * size_, slack * size_}, totals);
    for (const std::size_t frame : examples) {
      if (frame != 0) evidence_.consider(result.depth * size_, trial, frame);
    }
    return result;
  }

  /// Finds the marking point from a trial's last frames. They enter a queue that marks every frame
  /// and leave a nearly empty one, so they are marked only if the switch marks on enqueue.
  void find_marking_point(const SwitchTrial& trial) {
    constexpr std::ptrdiff_t tail_frames = 3;
    const auto marks = std::count_if(trial.frames.end() - tail_frames, trial.frames.end(),
                                     [](const TrialFrame& frame) { return frame.marked; });
    if (marks == tail_frames) point_ = MarkingPoint::enqueue;
    if (marks == 0 && !point_) point_ = MarkingPoint::dequeue;
  }

  SwitchPath& path_;
  Rig& rig_;
  /// The size of every frame in bytes, including the FCS.
  std::uint32_t size_;
  Time start_;
  std::size_t capacity_frames_ = SwitchQueue::max_depth.count / size_;
  /// How many frames of the window are in flight outside the queue.
  double frames_outside_queue_ = 1;
  /// The smallest window at which a frame was marked.
  double min_marked_window_ = static_cast<double>(capacity_frames_);
  double last_window_ = 0;
  MarkCounts counts_;
  MarkEvidence evidence_;
  std::optional<MarkingPoint> point_;
};

}  // namespace

std::unique_ptr<MarkSampler> make_window_sampler(SwitchPath& path) {
  return std::make_unique<WindowSampler>(path);
}

}  // namespace rocelab
