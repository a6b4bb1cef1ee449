#include <algorithm>

#include <fmt/core.h>

#include "probes/experiments.hpp"
#include "probes/switch_classes.hpp"
#include "probes/switch_queue.hpp"

namespace rocelab {
namespace {

/// Allowed to a switch between crossing a threshold and sending the pause frame that says so.
constexpr Duration telling = 3us;

Measurement bytes_between(std::uint64_t low, std::uint64_t high, std::vector<Evidence> evidence) {
  return {.value = Bytes{(low + high) / 2},
          .interval = {Bytes{low}, Bytes{high}},
          .evidence = std::move(evidence)};
}

std::uint64_t count_of(const Value& bytes) { return std::get<Bytes>(bytes).count; }

bool is_tight(const Measurement& found, Tolerance tolerance) {
  if (!found.value || found.interval.high == Value(Beyond{})) return true;
  const std::uint64_t low = count_of(found.interval.low);
  return static_cast<double>(count_of(found.interval.high) - low) <=
         tolerance.at(static_cast<double>(low));
}

/// The three thresholds, as frames of one size show them.
class Thresholds {
 public:
  Thresholds(SwitchPath& path, SwitchQueue& queue, std::uint32_t size)
      : path_(path),
        queue_(queue),
        size_(size),
        brim_(queue.fill_to_brim(size)),
        stays_(sojourns_of(brim_, path.crossing())) {}

  Fingerprint measure() {
    using enum Trait;
    if (!brim_.paused) {
      if (!queue_.holds()) {
        throw OutOfReach(fmt::format(
            "the switch did not pause DSCP {}, and the tester could find none that is lossless",
            path_.dscp()));
      }
      // A switch that has dropped without pausing never will. One with room left still may.
      const Bytes held{peak_of(stays_).low * size_};
      const Measurement none = Measurement::failed(
          fmt::format("the switch held {}, the most tried, and did not pause", to_text(held)),
          Absence::unreachable);
      return {
          {switch_pfc_xoff, brim_.lost_any() ? Measurement::exactly(Beyond{}, {brim_.evidence(0)})
                                             : Measurement::at_least(held, {brim_.evidence(0)})},
          {switch_pfc_xon, none},
          {switch_pfc_headroom, none}};
    }
    const Measurement xoff = find_xoff(*brim_.paused);
    return {{switch_pfc_xoff, xoff},
            {switch_pfc_xon, attempt([&] { return find_xon(xoff); })},
            {switch_pfc_headroom, attempt([&] { return find_headroom(xoff); })}};
  }

 private:
  /// The time of a pause gives only a guess, since a switch may count a frame at any point of its
  /// way through. So the search is for the fewest frames that draw one at all.
  Measurement find_xoff(Time paused) {
    std::size_t calm = 0;
    std::size_t enough = peak_of(stays_).high + 1;
    Depth frames{0, enough};
    std::vector<Evidence> evidence{{false, "pause", Psn(), paused}};
    std::size_t next = 1;
    for (const Sojourn& stay : stays_) {
      if (brim_.frames[stay.frame].sent + path_.crossing().low <= paused)
        next = stay.entering.high + 1;
    }
    for (std::size_t stride = 1; enough - calm > 1; stride *= 2) {
      if (next <= calm || next >= enough) next = (calm + enough) / 2;
      const Passage passage = queue_.fill(next, size_);
      const Depth peak = peak_of(sojourns_of(passage, path_.crossing()));
      if (passage.paused) {
        enough = next;
        frames.high = std::min(frames.high, peak.high + (passage.lost_any() ? 1 : 0));
        evidence = {{true, "SEND", passage.first_psn + (passage.frames.size() - 1),
                     passage.frames.back().sent},
                    {false, "pause", Psn(), *passage.paused}};
      } else {
        calm = next;
        frames.low = std::max(frames.low, peak.low);
      }
      next = passage.paused ? next - std::min(stride, next) : next + stride;
    }
    if (frames.low > frames.high)
      throw Unmeasurable("the pause threshold moves; keep the switch's other ports idle");
    return bytes_between(frames.low * size_, frames.high * size_, std::move(evidence));
  }

  Measurement find_headroom(const Measurement& xoff) const {
    const Depth peak = peak_of(stays_);
    const auto beyond = [&](std::size_t frames, const Value& threshold) {
      return std::max<std::uint64_t>(frames * size_, count_of(threshold)) - count_of(threshold);
    };
    if (!brim_.lost_any()) {
      return Measurement::at_least(Bytes{beyond(peak.low, xoff.interval.high)},
                                   {brim_.evidence(brim_.frames.size() - 1)});
    }
    const auto lost = static_cast<std::size_t>(
        std::ranges::find(brim_.frames, std::optional<Time>(), &Flight::arrived) -
        brim_.frames.begin());
    std::vector<Evidence> evidence{
        {true, "lost SEND", brim_.first_psn + lost, brim_.frames[lost].sent}};
    if (lost > 0) evidence.insert(evidence.begin(), brim_.evidence(lost - 1));
    return bytes_between(beyond(peak.low, xoff.interval.high),
                         beyond(peak.high + 1, xoff.interval.low), std::move(evidence));
  }

  /// The frames that were still held when the switch said "resume", and a little before.
  Measurement read_xon(const Passage& passage, const Measurement& xoff) const {
    if (!passage.resumed) {
      throw Unmeasurable("the switch lets its pauses run out, and never says when to resume",
                         Absence::unknown_behaviour);
    }
    const auto held_after = [&](Time moment) -> std::uint64_t {
      return std::ranges::count_if(passage.frames,
                                   [&](const Flight& frame) { return frame.arrived > moment; });
    };
    const Duration stamps = 2 * path_.rig().port(0).resolution();
    const std::uint64_t after = held_after(*passage.resumed + stamps);
    const std::uint64_t before = held_after(*passage.resumed - telling);
    const std::uint64_t most = count_of(xoff.interval.high);
    // With no headroom, the queue may have stayed below both thresholds.
    const std::uint64_t high = (before + 1) * size_ >= most ? most : before * size_;
    // Its value stays below that of pfc_xoff, as a twin's must.
    const std::uint64_t below = std::max<std::uint64_t>(count_of(xoff.interval.low), 2) - 2;
    return bytes_between(std::min({after * size_, high, below}), high,
                         {{false, "resume", Psn(), *passage.resumed}});
  }

  Measurement find_xon(const Measurement& xoff) {
    const std::size_t frames = count_of(xoff.interval.high) / size_;
    Measurement rough = read_xon(brim_, xoff);
    if (!queue_.holds()) return rough;
    constexpr std::size_t spare = 8;
    const std::size_t low = count_of(rough.interval.low) / size_;
    const std::size_t high = count_of(rough.interval.high) / size_;
    const auto in_a_step = static_cast<std::size_t>(2 * telling / queue_.drain_gap(size_));
    const SwitchQueue::Trickle trickle{high + in_a_step + spare, low - std::min(low, spare),
                                       telling + 1us};
    return read_xon(queue_.fill(frames + 1, size_, trickle), xoff);
  }

  SwitchPath& path_;
  SwitchQueue& queue_;
  std::uint32_t size_;
  Passage brim_;
  std::vector<Sojourn> stays_;
};

}  // namespace

/// Fills the queue, ignoring the switch's pauses, and then lets it drain.
Fingerprint measure_pause_thresholds(Rig& network_switch) {
  if (!network_switch.hears_pauses()) require_pauses(network_switch);
  SwitchPath path(network_switch);
  if (can_pause(network_switch)) require_held_class(path);
  SwitchQueue queue(path);
  const std::uint32_t size = path.sizes().most;
  Fingerprint found = Thresholds(path, queue, size).measure();
  const bool tight = std::ranges::all_of(found, [&](const auto& entry) {
    return is_tight(entry.second, network_switch.tolerance(entry.first));
  });
  // A real switch counts cells, and so would give other values for shorter frames.
  if (tight || network_switch.live()) return found;
  return Thresholds(path, queue, size - 576).measure();
}

}  // namespace rocelab
