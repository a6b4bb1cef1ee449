#include "mechanisms/ecn/probe/mark_sampler.hpp"

#include <algorithm>
#include <cmath>

#include "probing/experiment.hpp"
#include "probing/switch_queue.hpp"

namespace rocelab {
namespace {

/// A MarkSampler that schedules every frame in advance, and reconstructs its depth from timestamps.
/// Until the marking point is known, it counts each frame twice: at the depth on enqueue, and at
/// the depth on dequeue.
class TimedSampler final : public MarkSampler {
 public:
  explicit TimedSampler(SwitchPath& path) : path_(path), queue_(path) {}

  Budget budget() const override {
    return {.min_per_sample = 1500, .max_per_sample = 200'000, .per_trait = 16e6};
  }

  void scan_depths() override {
    const std::uint32_t size = path_.sizes().largest;
    const SwitchTrial trial = queue_.fill_until_drop(size);
    const std::vector<QueuedFrame> queued = tally(trial);
    capacity_frames_ = peak_of(queued).low;
    if (capacity_frames_ == 0)
      throw OutOfReach("too coarse a clock: the whole queue drains within its error");
    if (trial.xoff_at && trial.lost_any()) {
      const auto in_headroom = [&](const QueuedFrame& entry) {
        return trial.frames[entry.index].sent + path_.transit().usual > *trial.xoff_at;
      };
      lacks_headroom_ = std::ranges::count_if(queued, in_headroom) < 3;
    }
    const auto any_marked = [&] { return hypotheses_[0].all.any_marked(); };
    if (!any_marked()) tally(queue_.hold_depth(capacity_frames_, capacity_frames_, 10'000, size));
    // Bursts reveal the marking point. The first frames of a burst enter an empty queue and leave a
    // deep one, and the last frames do the reverse.
    for (int bursts = 0; bursts < 200 && any_marked() && !decide_point(); ++bursts)
      tally(queue_.fill(capacity_frames_, size));
    if (any_marked() && !counts().any_marked())
      tally(queue_.hold_depth(capacity_frames_, capacity_frames_, 10'000, size));
  }

  void sample(double low, double high, double frames, bool allow_short) override {
    const std::uint32_t largest_size = path_.sizes().largest;
    // On enqueue, a frame does not count towards the depth, so one more frame is needed.
    const std::size_t itself = likelier_point_ == MarkingPoint::enqueue ? 1 : 0;
    high = std::clamp(high, 0.0, static_cast<double>((capacity_frames_ - itself) * largest_size));
    low = std::clamp(low, 0.0, high);
    const bool narrow = high - low < 4.0 * largest_size;
    if (narrow) low = high = (low + high) / 2;
    const std::uint32_t size = narrow ? size_for(high, allow_short ? frames : 1) : largest_size;
    const auto in_frames = [&](double depth) {
      return std::max<std::size_t>(static_cast<std::size_t>(depth / size) + itself, 1);
    };
    tally(
        queue_.hold_depth(in_frames(high), in_frames(low), static_cast<std::size_t>(frames), size));
  }

  const MarkCounts& counts() const override { return hypothesis_for(likelier_point_).counts; }
  std::optional<MarkingPoint> point() const override {
    return is_point_decided_ ? std::optional(likelier_point_) : std::nullopt;
  }
  bool lacks_headroom() const override { return lacks_headroom_; }
  std::vector<Evidence> evidence() const override {
    return hypothesis_for(likelier_point_).examples.evidence();
  }

 private:
  /// The counts under one assumption about the marking point.
  struct Hypothesis {
    MarkCounts counts;
    MarkEvidence examples;
    /// Unlike `counts`, this includes frames of uncertain depth. Both hypotheses then have the same
    /// frames, and their likelihoods can be compared.
    MarkCounts all;
  };

  const Hypothesis& hypothesis_for(MarkingPoint point) const {
    return hypotheses_.at(static_cast<std::size_t>(point));
  }

  /// Picks the marking point whose counts fit a marking curve better. Returns whether the
  /// difference in log-likelihood is decisive.
  bool decide_point() {
    const auto likelihood = [&](MarkingPoint point) {
      return fit_marking(hypothesis_for(point).all, false).log_likelihood;
    };
    const double log_odds = likelihood(MarkingPoint::enqueue) - likelihood(MarkingPoint::dequeue);
    likelier_point_ = log_odds > 0 ? MarkingPoint::enqueue : MarkingPoint::dequeue;
    // Odds of e^20 to 1 are decisive.
    return is_point_decided_ = std::abs(log_odds) > 20;
  }

  /// Returns the frame size that builds a queue closest to `depth` bytes without exceeding it. The
  /// more `frames` are to be sent, the shorter the sizes considered, to save time. A real switch
  /// counts buffer cells and not bytes, so it always gets the largest size.
  std::uint32_t size_for(double depth, double frames) const {
    const SwitchPath::Sizes sizes = path_.sizes();
    if (!path_.rig().capabilities().exact_queue_accounting) return sizes.largest;
    // Send about as many bytes as 15,000 of the largest frames, but keep the frames large enough
    // that filling the queue takes at most a quarter as many as `frames`.
    const double max_size =
        std::max({sizes.largest * 15'000 / frames, 4 * depth / frames, 1.0 * sizes.smallest});
    const auto remainder_with = [&](std::uint32_t size) { return std::fmod(depth, size); };
    std::uint32_t best = 0;
    for (std::uint32_t size = sizes.largest; size >= sizes.smallest; size -= 4) {
      if (size > max_size) continue;
      // Sizes under half of the largest allowed one are not tried.
      if (best != 0 && 2 * size < std::min<double>(max_size, sizes.largest)) break;
      if (best == 0 || remainder_with(size) < remainder_with(best)) best = size;
    }
    return best;
  }

  /// Adds a trial's frames to the counts, and returns their depths.
  std::vector<QueuedFrame> tally(const SwitchTrial& trial) {
    const SwitchPath::TransitTime transit = path_.transit();
    std::vector<QueuedFrame> queued = queued_frames(trial, transit);
    // When most depths are exact, the uncertain ones are left out, since they would blur the curve.
    const bool exact_only = 2 * (transit.high - transit.low) < path_.min_gap(trial.size);
    // Real switches differ in whether the depth includes the frame itself, which adds uncertainty.
    const double own_bytes = path_.rig().capabilities().exact_queue_accounting ? 0 : trial.size;
    const auto add = [&](MarkingPoint point, const QueuedFrame& entry, DepthRange depth) {
      if (is_point_decided_ && point != likelier_point_) return;
      // Convert the range of depths, in frames, to its middle and its half-width in bytes.
      const double half = trial.size / 2.0;
      const MarkCounts::Depth at{half * static_cast<double>(depth.low + depth.high),
                                 half * static_cast<double>(depth.high - depth.low) + own_bytes};
      Hypothesis& hypothesis = hypotheses_.at(static_cast<std::size_t>(point));
      const MarkCounts::Totals frame{1, trial.frames[entry.index].marked ? 1.0 : 0.0};
      if (!is_point_decided_) hypothesis.all.add({at.depth}, frame);
      if (exact_only && depth.low != depth.high) return;
      hypothesis.counts.add(at, frame);
      hypothesis.examples.consider(at.depth, trial, entry.index);
    };
    for (const QueuedFrame& entry : queued) {
      add(MarkingPoint::enqueue, entry, entry.entering);
      add(MarkingPoint::dequeue, entry, entry.leaving);
    }
    return queued;
  }

  SwitchPath& path_;
  SwitchQueue queue_;
  /// The queue's capacity, in frames of the largest size.
  std::size_t capacity_frames_ = 0;
  bool lacks_headroom_ = false;
  /// Indexed by MarkingPoint.
  std::array<Hypothesis, 2> hypotheses_;
  MarkingPoint likelier_point_ = MarkingPoint::dequeue;
  bool is_point_decided_ = false;
};

}  // namespace

void MarkEvidence::consider(double depth, const SwitchTrial& trial, std::size_t frame) {
  const bool marked = trial.frames[frame].marked;
  auto& kept = marked ? shallowest_marked_ : deepest_unmarked_;
  if (!kept || (marked ? depth < kept->first : depth > kept->first))
    kept = {depth, trial.evidence(frame)};
}

std::vector<Evidence> MarkEvidence::evidence() const {
  std::vector<Evidence> both;
  for (const auto& kept : {shallowest_marked_, deepest_unmarked_}) {
    if (!kept) continue;
    both.push_back(kept->second);
    both.back().packet +=
        " at a depth of " + to_text(Bytes{static_cast<std::uint64_t>(kept->first)});
  }
  return both;
}

std::unique_ptr<MarkSampler> make_timed_sampler(SwitchPath& path) {
  return std::make_unique<TimedSampler>(path);
}

}  // namespace rocelab
