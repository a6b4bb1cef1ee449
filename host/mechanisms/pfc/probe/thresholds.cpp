#include <algorithm>

#include <fmt/core.h>

#include "mechanisms/pfc/probe/experiments.hpp"
#include "mechanisms/pfc/traits.hpp"
#include "probing/pausable_class.hpp"
#include "probing/switch_queue.hpp"

namespace rocelab {
namespace {

/// The longest that a switch is assumed to take from crossing a threshold to sending the XOFF or
/// XON.
constexpr Duration max_pfc_delay = 3us;

Measurement bytes_between(std::uint64_t low, std::uint64_t high, std::vector<Evidence> evidence) {
  return {.value = Bytes{(low + high) / 2},
          .interval = {Bytes{low}, Bytes{high}},
          .evidence = std::move(evidence)};
}

std::uint64_t byte_count(const Value& bytes) { return std::get<Bytes>(bytes).count; }

/// Whether the measurement's interval is within the tolerance, or has no upper bound to narrow.
bool is_tight(const Measurement& found, Tolerance tolerance) {
  if (!found.value || found.interval.high == Value(Beyond{})) return true;
  const std::uint64_t low = byte_count(found.interval.low);
  return static_cast<double>(byte_count(found.interval.high) - low) <=
         tolerance.at(static_cast<double>(low));
}

/// Measures pfc_xoff, pfc_xon and pfc_headroom with frames of one size. It starts with a trial that
/// overflows the queue, which gives the queue's capacity and a first estimate of each threshold.
class Thresholds {
 public:
  Thresholds(SwitchPath& path, SwitchQueue& queue, std::uint32_t size)
      : path_(path),
        queue_(queue),
        size_(size),
        overflow_(queue.fill_until_drop(size)),
        queued_(queued_frames(overflow_, path.transit())) {}

  Fingerprint measure() {
    using namespace trait;
    if (!overflow_.xoff_at) {
      if (!queue_.uses_pfc()) {
        throw OutOfReach(fmt::format(
            "the switch did not pause DSCP {}, and the tester could find none that is lossless",
            path_.dscp()));
      }
      // A switch that dropped frames without pausing will never pause. One with room left still
      // may.
      const Bytes peak_bytes{peak_of(queued_).low * size_};
      const Measurement unmeasured = Measurement::failed(
          fmt::format("the switch held {}, the most tried, and did not pause", to_text(peak_bytes)),
          Absence::unreachable);
      return {{switch_pfc_xoff, overflow_.lost_any()
                                    ? Measurement::exactly(Beyond{}, {overflow_.evidence(0)})
                                    : Measurement::at_least(peak_bytes, {overflow_.evidence(0)})},
              {switch_pfc_xon, unmeasured},
              {switch_pfc_headroom, unmeasured}};
    }
    const Measurement xoff = find_xoff(*overflow_.xoff_at);
    return {{switch_pfc_xoff, xoff},
            {switch_pfc_xon, attempt([&] { return find_xon(xoff); })},
            {switch_pfc_headroom, attempt([&] { return find_headroom(xoff); })}};
  }

 private:
  /// Searches for the fewest queued frames that trigger a pause. The time of the first pause gives
  /// only a starting point, since a switch may count a frame at any stage of its pipeline. The
  /// search moves away from that point in doubling strides, and then bisects.
  Measurement find_xoff(Time xoff_time) {
    // `too_few` and `enough` bound the number of frames to send for a pause. `threshold` bounds the
    // depth, in frames, at which the switch pauses. It comes from the depths that the trials built.
    std::size_t too_few = 0;
    std::size_t enough = peak_of(queued_).high + 1;
    DepthRange threshold{0, enough};
    std::vector<Evidence> evidence{{false, "pause", Psn(), xoff_time}};
    std::size_t next_depth = 1;
    for (const QueuedFrame& entry : queued_) {
      if (overflow_.frames[entry.index].sent + path_.transit().low <= xoff_time)
        next_depth = entry.entering.high + 1;
    }
    for (std::size_t stride = 1; enough - too_few > 1; stride *= 2) {
      if (next_depth <= too_few || next_depth >= enough) next_depth = (too_few + enough) / 2;
      const SwitchTrial trial = queue_.fill(next_depth, size_);
      const DepthRange peak = peak_of(queued_frames(trial, path_.transit()));
      if (trial.xoff_at) {
        enough = next_depth;
        threshold.high = std::min(threshold.high, peak.high + (trial.lost_any() ? 1 : 0));
        evidence = {
            {true, "SEND", trial.first_psn + (trial.frames.size() - 1), trial.frames.back().sent},
            {false, "pause", Psn(), *trial.xoff_at}};
      } else {
        too_few = next_depth;
        threshold.low = std::max(threshold.low, peak.low);
      }
      next_depth = trial.xoff_at ? next_depth - std::min(stride, next_depth) : next_depth + stride;
    }
    if (threshold.low > threshold.high)
      throw Unmeasurable("the pause threshold moves; keep the switch's other ports idle");
    return bytes_between(threshold.low * size_, threshold.high * size_, std::move(evidence));
  }

  /// The headroom is the queue's greatest depth minus the XOFF threshold.
  Measurement find_headroom(const Measurement& xoff) const {
    const DepthRange peak = peak_of(queued_);
    const auto bytes_past = [&](std::size_t frames, const Value& threshold) {
      return std::max<std::uint64_t>(frames * size_, byte_count(threshold)) - byte_count(threshold);
    };
    if (!overflow_.lost_any()) {
      return Measurement::at_least(Bytes{bytes_past(peak.low, xoff.interval.high)},
                                   {overflow_.evidence(overflow_.frames.size() - 1)});
    }
    const auto first_lost = static_cast<std::size_t>(
        std::ranges::find(overflow_.frames, std::optional<Time>(), &TrialFrame::arrived) -
        overflow_.frames.begin());
    std::vector<Evidence> evidence{
        {true, "lost SEND", overflow_.first_psn + first_lost, overflow_.frames[first_lost].sent}};
    if (first_lost > 0) evidence.insert(evidence.begin(), overflow_.evidence(first_lost - 1));
    return bytes_between(bytes_past(peak.low, xoff.interval.high),
                         bytes_past(peak.high + 1, xoff.interval.low), std::move(evidence));
  }

  /// Bounds the XON threshold by the frames that were still queued when the resume frame arrived,
  /// and by those queued `max_pfc_delay` earlier.
  Measurement read_xon(const SwitchTrial& trial, const Measurement& xoff) const {
    if (!trial.xon_at) {
      throw Unmeasurable("the switch lets its pauses expire, and never sends a resume frame",
                         Absence::unknown_behaviour);
    }
    const auto queued_after = [&](Time moment) -> std::uint64_t {
      return std::ranges::count_if(trial.frames,
                                   [&](const TrialFrame& frame) { return frame.arrived > moment; });
    };
    const Duration clock_error = 2 * path_.rig().port(0).resolution();
    const std::uint64_t min_queued = queued_after(*trial.xon_at + clock_error);
    const std::uint64_t max_queued = queued_after(*trial.xon_at - max_pfc_delay);
    const std::uint64_t max_xoff = byte_count(xoff.interval.high);
    // Without headroom, the queue may never have risen above the XON threshold.
    const std::uint64_t high = (max_queued + 1) * size_ >= max_xoff ? max_xoff : max_queued * size_;
    // Keep the value below pfc_xoff, as a twin's configuration requires.
    const std::uint64_t below_xoff = std::max<std::uint64_t>(byte_count(xoff.interval.low), 2) - 2;
    return bytes_between(std::min({min_queued * size_, high, below_xoff}), high,
                         {{false, "resume", Psn(), *trial.xon_at}});
  }

  /// Refines the first estimate by draining the queue slowly around it, so that at most one frame
  /// leaves while the switch prepares its resume frame.
  Measurement find_xon(const Measurement& xoff) {
    const std::size_t frames = byte_count(xoff.interval.high) / size_;
    Measurement rough = read_xon(overflow_, xoff);
    if (!queue_.uses_pfc()) return rough;
    constexpr std::size_t spare_frames = 8;
    const std::size_t low = byte_count(rough.interval.low) / size_;
    const std::size_t high = byte_count(rough.interval.high) / size_;
    // Start slowing early, by the frames that drain at full speed in twice `max_pfc_delay`.
    const auto lead_frames = static_cast<std::size_t>(2 * max_pfc_delay / queue_.drain_gap(size_));
    const SwitchQueue::SlowDrain slow{high + lead_frames + spare_frames,
                                      low - std::min(low, spare_frames), max_pfc_delay + 1us};
    return read_xon(queue_.fill(frames + 1, size_, slow), xoff);
  }

  SwitchPath& path_;
  SwitchQueue& queue_;
  /// The size of every frame in bytes, including the FCS.
  std::uint32_t size_;
  /// The trial that overflowed the queue, and the depths that its frames met.
  SwitchTrial overflow_;
  std::vector<QueuedFrame> queued_;
};

}  // namespace

/// Fills the queue while ignoring the switch's pause frames, and then lets it drain. If the results
/// are too coarse, it repeats them with shorter frames.
Fingerprint measure_pause_thresholds(Rig& network_switch) {
  SwitchPath path(network_switch);
  if (can_pause(network_switch)) require_pausable_class(path);
  SwitchQueue queue(path);
  const std::uint32_t size = path.sizes().largest;
  Fingerprint found = Thresholds(path, queue, size).measure();
  const bool tight = std::ranges::all_of(found, [&](const auto& entry) {
    return is_tight(entry.second, network_switch.tolerance(entry.first));
  });
  // A real switch counts buffer cells, so shorter frames would give different thresholds.
  if (tight || !network_switch.capabilities().exact_queue_accounting) return found;
  // Frames with 448 bytes of payload, instead of 1,024, are less than half as long.
  return Thresholds(path, queue, size - 576).measure();
}

}  // namespace rocelab
