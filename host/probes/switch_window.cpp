#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include "probes/experiments.hpp"
#include "probes/switch_queue.hpp"
#include "probes/switch_sampler.hpp"

namespace rocelab {
namespace {

/// Of one Passage, and of all. A slow queue is left with wide intervals.
constexpr Duration longest_level = 30s;
constexpr Duration longest_experiment = 300s;

template <typename Number>
Number median(std::vector<Number> numbers) {
  const auto middle = numbers.begin() + std::ssize(numbers) / 2;
  std::ranges::nth_element(numbers, middle);
  return *middle;
}

/// Frames that come in a bunch were held up after they left the queue, so each is put back to one
/// usual gap before the next. That keeps them in order, too.
void undo_bunching(Passage& passage) {
  std::vector<Time*> arrivals;
  for (Flight& frame : passage.frames) {
    if (frame.arrived) arrivals.push_back(&*frame.arrived);
  }
  constexpr std::int64_t run = 8;
  std::vector<Duration> gaps;
  for (std::size_t index = run; index < arrivals.size(); ++index)
    gaps.push_back((*arrivals[index] - *arrivals[index - run]) / run);
  const Duration gap = gaps.empty() ? Duration() : std::max(median(gaps) * 9 / 10, Duration());
  for (std::size_t index = arrivals.size(); index-- > 1;)
    *arrivals[index - 1] = std::min(*arrivals[index - 1], *arrivals[index] - gap);
}

/// RED marks by a running average of the depth, which settles over about `ecn_kmin` in frames. So
/// only frames that met a long steady queue count, and they do so at that queue's depth.
class WindowSampler final : public MarkSampler {
 public:
  explicit WindowSampler(SwitchPath& path)
      : path_(path), rig_(path.rig()), size_(path.sizes().most), start_(rig_.loop().now()) {}

  Budget budget() const override { return {.glance = 100, .dwell = 2000, .trait = 6000}; }

  void survey() override {
    for (std::size_t window = 8;; window += window / 2) {
      const Level level = keep(window, 150);
      if (level.saturated) return;
      if (level.lossy) {
        brim_ = std::max<std::size_t>(static_cast<std::size_t>(level.depth), 2);
        keep(brim_, 1000);
        return;
      }
      if (window >= 64 && 2 * level.depth < static_cast<double>(window)) throw NeedsSlowExit();
      if (window * size_ > SwitchQueue::deepest.count) return;
      if (out_of_time()) {
        throw OutOfReach(
            fmt::format("the queue drains too slowly to try depths past {}; raise its rate",
                        to_text(Bytes{window * size_})));
      }
    }
  }

  void dwell(double low, double high, double frames, bool /*many*/) override {
    if (out_of_time()) return;
    const double window = std::round((low + high) / 2 / size_ + outside_);
    keep(std::clamp<std::size_t>(static_cast<std::size_t>(std::max(window, 0.0)), 2, brim_),
         static_cast<std::size_t>(frames));
  }

  const MarkCounts& counts() const override { return counts_; }
  std::optional<MarkingPoint> point() const override { return point_; }
  bool lacks_headroom() const override { return false; }
  std::vector<Evidence> evidence() const override { return witnesses_.evidence(); }

 private:
  struct Level {
    /// In frames.
    double depth = 0;
    bool lossy = false;
    bool saturated = false;
  };

  bool out_of_time() const { return rig_.loop().now() - start_ > longest_experiment; }

  /// Sends a frame for each that comes out. Each one's time of sending is made good for the lag.
  Passage circulate(std::size_t window, std::size_t total) {
    Loop& loop = rig_.loop();
    const Duration gap = path_.least_gap(size_);
    Time free = path_.begin(size_);
    const Time deadline = free + longest_level;
    const Passage& passage = path_.so_far();
    std::vector<Duration> lags;
    rig_.forget_lag();
    const auto has_room = [&] { return passage.frames.size() - passage.settled < window; };
    while (passage.frames.size() < total && loop.now() < deadline) {
      const std::size_t count = window - (passage.frames.size() - passage.settled);
      free = std::max(free, rig_.port(0).earliest(3));
      path_.send(count, free, gap);
      free += gap * static_cast<std::int64_t>(count);
      loop.run_until(free + rig_.round_trip());
      lags.resize(passage.frames.size(), rig_.lag().sending);
      rig_.forget_lag();
      if (!rig_.await(has_room, longest_answer)) break;
    }
    Passage whole = path_.finish();
    Time latest;
    for (std::size_t index = 0; index < lags.size(); ++index)
      whole.frames[index].sent = latest = std::max(latest, whole.frames[index].sent + lags[index]);
    undo_bunching(whole);
    return whole;
  }

  Level keep(std::size_t window, std::size_t frames) {
    const auto wanted = static_cast<double>(window);
    const double doubt = 1 + wanted / 64;
    const double memory = 2 * std::min(wanted, first_mark_);
    const auto settling =
        window + static_cast<std::size_t>(memory * std::log(std::max(wanted, last_) / doubt));
    const Passage passage = circulate(window, settling + frames);
    last_ = wanted;
    const Duration usual = path_.crossing().usual;
    const std::vector<Sojourn> stays = sojourns_of(passage, {usual, usual, usual});
    std::vector<std::size_t> depths;
    for (const Sojourn& stay : stays) {
      if (stay.frame >= settling) depths.push_back(stay.entering.low);
    }
    Level level{.depth = static_cast<double>(peak_of(stays).low), .lossy = passage.lost_any()};
    if (depths.empty()) return level;
    level.depth = static_cast<double>(median(depths));
    if (!level.lossy) outside_ = std::min(wanted - level.depth, 4.0);

    MarkCounts::Counted counted;
    std::array<double, 2> averages{level.depth, level.depth};
    std::array<std::size_t, 2> examples{};
    for (const Sojourn& stay : stays) {
      if (stay.frame < window) continue;
      averages[0] += (static_cast<double>(stay.entering.low) - averages[0]) / memory;
      averages[1] += (static_cast<double>(stay.entering.low) - averages[1]) / (1 + memory / 8);
      const auto steady = [&](double average) { return std::abs(average - level.depth) < doubt; };
      if (stay.frame < settling || !std::ranges::all_of(averages, steady)) continue;
      const bool marked = passage.frames[stay.frame].marked;
      counted = {counted.frames + 1, counted.marks + (marked ? 1 : 0)};
      examples.at(marked ? 1 : 0) = stay.frame;
    }
    if (counted.frames < 30) return level;
    // A stall that the tester did not see can make the queue dip.
    level.saturated = counted.marks > 0.97 * counted.frames;
    if (level.saturated) {
      counted.frames = counted.marks;
      examples[0] = 0;
      judge_tail(passage);
    }
    if (counted.marks > 0) first_mark_ = std::min(first_mark_, wanted);
    counts_.add({level.depth * size_, doubt * size_}, counted);
    for (const std::size_t frame : examples) {
      if (frame != 0) witnesses_.consider(level.depth * size_, passage, frame);
    }
    return level;
  }

  /// The last frames enter a queue that marks all, and leave one that is nearly empty.
  void judge_tail(const Passage& passage) {
    constexpr std::ptrdiff_t tail = 3;
    const auto marks = std::count_if(passage.frames.end() - tail, passage.frames.end(),
                                     [](const Flight& frame) { return frame.marked; });
    if (marks == tail) point_ = MarkingPoint::enqueue;
    if (marks == 0 && !point_) point_ = MarkingPoint::dequeue;
  }

  SwitchPath& path_;
  Rig& rig_;
  std::uint32_t size_;
  Time start_;
  /// These are in frames: the most that the queue holds, those in flight that a frame does not find
  /// in it, the least window that drew a mark, and the last window.
  std::size_t brim_ = SwitchQueue::deepest.count / size_;
  double outside_ = 1;
  double first_mark_ = static_cast<double>(brim_);
  double last_ = 0;
  MarkCounts counts_;
  MarkWitnesses witnesses_;
  std::optional<MarkingPoint> point_;
};

}  // namespace

std::unique_ptr<MarkSampler> make_window_sampler(SwitchPath& path) {
  return std::make_unique<WindowSampler>(path);
}

}  // namespace rocelab
