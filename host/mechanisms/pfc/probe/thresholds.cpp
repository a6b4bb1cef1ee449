#include <algorithm>

#include <fmt/core.h>

#include "mechanisms/pfc/probe/experiments.hpp"
#include "mechanisms/pfc/probe/lossless_class.hpp"
#include "mechanisms/pfc/probe/xon_threshold.hpp"
#include "mechanisms/pfc/traits.hpp"
#include "probing/pausable_class.hpp"
#include "probing/switch_queue.hpp"

namespace rocelab {
namespace {

Measurement bytes_between(std::uint64_t low, std::uint64_t high, std::vector<Evidence> evidence) {
  return {.value = Bytes{(low + high) / 2},
          .interval = {Bytes{low}, Bytes{high}},
          .evidence = std::move(evidence)};
}

std::uint64_t byte_count(const Value& bytes) { return std::get<Bytes>(bytes).count; }

/// Whether the measurement is a number of bytes with both bounds.
bool has_both_bounds(const Measurement& found) {
  return found.value && found.interval.high != Value(Beyond{});
}

/// The results if the switch sent no XOFF. If it dropped frames, pfc_xoff is "never" (`Beyond`). If
/// it still had room, the depth that it held is a lower bound.
Fingerprint thresholds_without_xoff(const BufferFill& overflow) {
  const SwitchTrial& trial = overflow.trial;
  const Bytes held{overflow.depth.low * trial.size};
  const Measurement unmeasured = Measurement::failed(
      fmt::format("the switch held {}, the most tried, and did not pause", to_text(held)),
      Absence::unreachable);
  return {{trait::switch_pfc_xoff, trial.lost_any()
                                       ? Measurement::exactly(Beyond{}, {trial.evidence(0)})
                                       : Measurement::at_least(held, {trial.evidence(0)})},
          {trait::switch_pfc_xon, unmeasured},
          {trait::switch_pfc_headroom, unmeasured}};
}

/// The headroom is the queue's greatest depth minus the XOFF threshold.
Measurement headroom_of(const BufferFill& overflow, DepthRange xoff) {
  const SwitchTrial& trial = overflow.trial;
  const auto bytes_past = [&](std::size_t depth, std::size_t threshold) {
    return (depth - std::min(depth, threshold)) * trial.size;
  };
  const std::uint64_t at_least = bytes_past(overflow.depth.low, xoff.high);
  if (!trial.lost_any())
    return Measurement::at_least(Bytes{at_least}, {trial.evidence(trial.frames.size() - 1)});
  const auto first_lost = static_cast<std::size_t>(
      std::ranges::find(trial.frames, std::optional<Time>(), &TrialFrame::arrived) -
      trial.frames.begin());
  std::vector<Evidence> evidence{trial.sent_evidence(first_lost)};
  evidence.front().packet.insert(0, "lost ");
  if (first_lost > 0) evidence.insert(evidence.begin(), trial.evidence(first_lost - 1));
  return bytes_between(at_least, bytes_past(overflow.depth.high + 1, xoff.low),
                       std::move(evidence));
}

/// Converts the three results from frames to bytes.
Fingerprint thresholds_of(const BufferFill& overflow, const XoffThreshold& xoff,
                          const std::function<XonThreshold()>& find_xon) {
  const std::uint64_t size = overflow.trial.size;
  const auto xon_bytes = [&] {
    XonThreshold xon = find_xon();
    // Without headroom, the queue may never have risen above the XON threshold.
    const std::size_t high = xon.depth.high >= overflow.depth.high
                                 ? xoff.depth.high
                                 : std::min(xon.depth.high, xoff.depth.high);
    // Keep the value below pfc_xoff, as a twin's configuration requires.
    const std::uint64_t below_xoff = std::max<std::uint64_t>(xoff.depth.low * size, 2) - 2;
    return bytes_between(std::min({xon.depth.low * size, high * size, below_xoff}), high * size,
                         std::move(xon.evidence));
  };
  return {{trait::switch_pfc_xoff,
           bytes_between(xoff.depth.low * size, xoff.depth.high * size, xoff.evidence)},
          {trait::switch_pfc_xon, attempt(xon_bytes)},
          {trait::switch_pfc_headroom, headroom_of(overflow, xoff.depth)}};
}

/// Builds the queues by pausing the egress port. `first` is a `fill_until_xoff`.
Fingerprint thresholds_by_pausing(SwitchPath& path, const BufferFill& first) {
  const SwitchTrial& trial = first.trial;
  if (!trial.xoff_at) return thresholds_without_xoff(first);
  const XoffThreshold xoff = find_xoff_threshold(path, trial);
  const BufferFill overflow =
      trial.lost_any() ? first : fill_until_overflow(path, trial.size, 2 * trial.frames.size());
  return thresholds_of(overflow, xoff, [&] { return find_xon_threshold(path, overflow, xoff); });
}

/// Builds the queues by sending faster than the egress port drains.
Fingerprint thresholds_by_overload(SwitchPath& path, std::uint32_t size) {
  SwitchQueue queue(path);
  const auto with_depth = [&](SwitchTrial trial) {
    const DepthRange peak = peak_of(queued_frames(trial, path.transit()));
    return BufferFill{std::move(trial), peak};
  };
  const BufferFill overflow = with_depth(queue.fill_until_drop(size));
  if (!overflow.trial.xoff_at) {
    throw OutOfReach(fmt::format(
        "the switch did not pause DSCP {}, and the tester could find none that is lossless",
        path.dscp()));
  }
  const XoffThreshold xoff =
      find_xoff_threshold([&](std::size_t depth) { return with_depth(queue.fill(depth, size)); },
                          overflow.depth.high + 1);
  return thresholds_of(overflow, xoff, [&] { return time_xon_threshold(path, overflow.trial); });
}

/// Whether any of the intervals is wider than its trait's tolerance.
bool is_too_coarse(const Fingerprint& found, const Rig& rig) {
  return std::ranges::any_of(found, [&](const auto& entry) {
    if (!has_both_bounds(entry.second)) return false;
    const auto low = static_cast<double>(byte_count(entry.second.interval.low));
    const auto high = static_cast<double>(byte_count(entry.second.interval.high));
    return high - low > rig.tolerance(entry.first).at(low);
  });
}

/// Narrows the results of long frames (`coarse`) to where they overlap those of short frames
/// (`fine`). The two may disagree, because a switch that counts buffer cells holds fewer bytes of
/// short frames. `coarse` is then returned unchanged, since the traits are defined for long frames.
Fingerprint narrowed_by(const Fingerprint& coarse, const Fingerprint& fine) {
  Fingerprint narrowed = coarse;
  for (auto& [trait, found] : narrowed) {
    const Range& other = fine.at(trait).interval;
    if (!has_both_bounds(found)) continue;
    if (!has_both_bounds(fine.at(trait)) || !found.interval.overlaps(other)) return coarse;
    found = bytes_between(std::max(byte_count(found.interval.low), byte_count(other.low)),
                          std::min(byte_count(found.interval.high), byte_count(other.high)),
                          found.evidence);
  }
  return narrowed;
}

}  // namespace

/// Fills the queue while ignoring the switch's pause frames, and then lets it drain. If whole
/// frames are too coarse a unit for the results, it repeats that with shorter frames.
Fingerprint measure_pause_thresholds(Rig& network_switch) {
  SwitchPath path(network_switch);
  const bool pauses = can_pause(network_switch);
  Fingerprint found = pauses ? thresholds_by_pausing(path, use_lossless_class(path))
                             : thresholds_by_overload(path, path.sizes().largest);
  if (!is_too_coarse(found, network_switch)) return found;
  // With this payload instead of 1,024 bytes, frames are less than half as long.
  constexpr std::uint32_t short_payload = 448;
  const std::uint32_t size = path.sizes().empty + short_payload;
  return narrowed_by(found, pauses ? thresholds_by_pausing(path, fill_until_xoff(path, size))
                                   : thresholds_by_overload(path, size));
}

}  // namespace rocelab
