#include "probes/switch_sampler.hpp"

#include <algorithm>
#include <cmath>

#include "probes/experiments.hpp"
#include "probes/switch_queue.hpp"

namespace rocelab {
namespace {

class TimedSampler final : public MarkSampler {
 public:
  explicit TimedSampler(SwitchPath& path) : path_(path), queue_(path) {}

  Budget budget() const override { return {.glance = 1500, .dwell = 200'000, .trait = 16e6}; }

  void survey() override {
    const std::uint32_t size = path_.sizes().most;
    const Passage passage = queue_.fill_to_brim(size);
    const std::vector<Sojourn> stays = count(passage);
    brim_ = peak_of(stays).low;
    if (brim_ == 0) throw OutOfReach("too coarse a clock: the whole queue drains within its error");
    if (passage.paused && passage.lost_any()) {
      const auto in_headroom = [&](const Sojourn& stay) {
        return passage.frames[stay.frame].sent + path_.crossing().usual > *passage.paused;
      };
      lacks_headroom_ = std::ranges::count_if(stays, in_headroom) < 3;
    }
    const auto any_marked = [&] { return sides_[0].all.any_marked(); };
    if (!any_marked()) count(queue_.dwell(brim_, brim_, 10'000, size));
    // The frames at a burst's head leave a deep queue that they found empty, and those at its tail
    // the reverse.
    for (int bursts = 0; bursts < 200 && any_marked() && !decide(); ++bursts)
      count(queue_.fill(brim_, size));
    if (any_marked() && !counts().any_marked()) count(queue_.dwell(brim_, brim_, 10'000, size));
  }

  void dwell(double low, double high, double frames, bool many) override {
    const std::uint32_t most = path_.sizes().most;
    // A frame that enters is not yet part of the depth.
    const std::size_t own = likelier_ == MarkingPoint::enqueue ? 1 : 0;
    high = std::clamp(high, 0.0, static_cast<double>((brim_ - own) * most));
    low = std::clamp(low, 0.0, high);
    const bool narrow = high - low < 4.0 * most;
    if (narrow) low = high = (low + high) / 2;
    const std::uint32_t size = narrow ? size_for(high, many ? frames : 1) : most;
    const auto in_frames = [&](double depth) {
      return std::max<std::size_t>(static_cast<std::size_t>(depth / size) + own, 1);
    };
    count(queue_.dwell(in_frames(high), in_frames(low), static_cast<std::size_t>(frames), size));
  }

  const MarkCounts& counts() const override { return side(likelier_).counts; }
  std::optional<MarkingPoint> point() const override {
    return decided_ ? std::optional(likelier_) : std::nullopt;
  }
  bool lacks_headroom() const override { return lacks_headroom_; }
  std::vector<Evidence> evidence() const override { return side(likelier_).witnesses.evidence(); }

 private:
  struct Side {
    MarkCounts counts;
    MarkWitnesses witnesses;
    /// With every frame, however doubtful its depth, so that the two sides can be compared.
    MarkCounts all;
  };

  const Side& side(MarkingPoint point) const { return sides_.at(static_cast<std::size_t>(point)); }

  bool decide() {
    const auto likelihood = [&](MarkingPoint point) {
      return fit_marking(side(point).all, false).log_likelihood;
    };
    const double odds = likelihood(MarkingPoint::enqueue) - likelihood(MarkingPoint::dequeue);
    likelier_ = odds > 0 ? MarkingPoint::enqueue : MarkingPoint::dequeue;
    return decided_ = std::abs(odds) > 20;
  }

  /// The size of which a whole number comes nearest below `depth`; and a shorter one for many
  /// frames, to save the wire's time. A real switch counts cells, so there every frame is alike.
  std::uint32_t size_for(double depth, double frames) const {
    const SwitchPath::Sizes sizes = path_.sizes();
    if (path_.rig().live()) return sizes.most;
    const double longest =
        std::max({sizes.most * 15'000 / frames, 4 * depth / frames, 1.0 * sizes.least});
    const auto short_by = [&](std::uint32_t size) { return std::fmod(depth, size); };
    std::uint32_t best = 0;
    for (std::uint32_t size = sizes.most; size >= sizes.least; size -= 4) {
      if (size > longest) continue;
      if (best != 0 && 2 * size < std::min<double>(longest, sizes.most)) break;
      if (best == 0 || short_by(size) < short_by(best)) best = size;
    }
    return best;
  }

  std::vector<Sojourn> count(const Passage& passage) {
    const SwitchPath::Crossing crossing = path_.crossing();
    std::vector<Sojourn> stays = sojourns_of(passage, crossing);
    // Where most depths are exact, the rest would only blur them.
    const bool exact_only = 2 * (crossing.high - crossing.low) < path_.least_gap(passage.size);
    // Real switches differ in whether a frame counts itself.
    const double own = path_.rig().live() ? passage.size : 0;
    const auto add = [&](MarkingPoint point, const Sojourn& stay, Depth depth) {
      if (decided_ && point != likelier_) return;
      const double half = passage.size / 2.0;
      const MarkCounts::Place place{half * static_cast<double>(depth.low + depth.high),
                                    half * static_cast<double>(depth.high - depth.low) + own};
      Side& into = sides_.at(static_cast<std::size_t>(point));
      const MarkCounts::Counted frame{1, passage.frames[stay.frame].marked ? 1.0 : 0.0};
      if (!decided_) into.all.add({place.depth}, frame);
      if (exact_only && depth.low != depth.high) return;
      into.counts.add(place, frame);
      into.witnesses.consider(place.depth, passage, stay.frame);
    };
    for (const Sojourn& stay : stays) {
      add(MarkingPoint::enqueue, stay, stay.entering);
      add(MarkingPoint::dequeue, stay, stay.leaving);
    }
    return stays;
  }

  SwitchPath& path_;
  SwitchQueue queue_;
  /// In the longest frames.
  std::size_t brim_ = 0;
  bool lacks_headroom_ = false;
  std::array<Side, 2> sides_;
  MarkingPoint likelier_ = MarkingPoint::dequeue;
  bool decided_ = false;
};

}  // namespace

void MarkWitnesses::consider(double depth, const Passage& passage, std::size_t frame) {
  const bool marked = passage.frames[frame].marked;
  auto& kept = marked ? marked_ : unmarked_;
  if (!kept || (marked ? depth < kept->first : depth > kept->first))
    kept = {depth, passage.evidence(frame)};
}

std::vector<Evidence> MarkWitnesses::evidence() const {
  std::vector<Evidence> both;
  for (const auto& kept : {marked_, unmarked_}) {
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
