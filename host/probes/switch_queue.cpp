#include "probes/switch_queue.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include "probes/experiments.hpp"
#include "probes/switch_classes.hpp"
#include "wire/ethernet.hpp"

namespace rocelab {
namespace {

/// Half of the shortest watchdog. A longer hold is broken, which lets one frame out.
constexpr Duration longest_hold = 5ms;

Duration times(std::size_t count, Duration gap) { return gap * static_cast<std::int64_t>(count); }

std::size_t wire_bytes_of(std::uint32_t size) { return ethernet::wire_bytes(size - ethernet::fcs); }

}  // namespace

SwitchQueue::SwitchQueue(SwitchPath& path)
    : path_(path), holds_(use_held_class(path)), drain_(path.rig().port(1).rate()) {
  if (holds_) {
    const Passage held = path.cross_held();
    resumption_ = held.frames.front().arrived.value_or(held.released) - held.released +
                  ethernet::first_to_last_bit(ethernet::shortest, drain_);
  }
  time_drain();
  const std::uint32_t size = path.sizes().most;
  if (!holds_ && drain_gap(size) < path.least_gap(size) * 21 / 20) throw NeedsSlowExit();
}

/// A shaper lets a burst through at first, so only the second half of a long one counts.
void SwitchQueue::time_drain() {
  const std::uint32_t size = path_.sizes().most;
  path_.send(1024, path_.begin(size), path_.least_gap(size));
  const Passage burst = path_.finish();
  std::vector<Time> arrivals;
  for (const Flight& frame : burst.frames) {
    if (frame.arrived) arrivals.push_back(*frame.arrived);
  }
  const std::size_t half = arrivals.size() / 2;
  if (half < 2) throw Unmeasurable("the switch lost nearly all of a burst");
  const Duration span = arrivals.back() - arrivals[arrivals.size() - 1 - half];
  const Duration slowest_link = std::max(drain_gap(size), path_.least_gap(size));
  const Duration unsure = path_.crossing().high - path_.crossing().low;
  if (span > times(half, slowest_link) * 51 / 50 + unsure)
    drain_ = Rate::of({half * wire_bytes_of(size)}, span);
}

Duration SwitchQueue::drain_gap(std::uint32_t size) const {
  return drain_.time_of(wire_bytes_of(size));
}

Time SwitchQueue::send_held(std::size_t depth, std::size_t more, std::uint32_t size, Duration gap,
                            Duration lead) {
  const auto breaks =
      static_cast<std::size_t>(times(depth, gap) / std::max(longest_hold - gap, gap));
  const Time from = path_.begin(size, 8 + 4 * breaks);
  const Time start = from + SwitchPath::pause_reaction + resumption_;
  const Time last_queued =
      start + times(depth + breaks - 1, gap) +
      ethernet::first_to_last_bit(size - ethernet::fcs, path_.rig().port(0).rate());
  const Time release = last_queued + path_.crossing().usual + lead - resumption_;
  const Duration piece = (release - from) / static_cast<std::int64_t>(breaks + 1);
  for (std::size_t done = 0; done < breaks; ++done)
    path_.hold(from + times(done, piece), from + times(done + 1, piece));
  path_.hold(from + times(breaks, piece), release);
  path_.send(depth + breaks + more, start, gap);
  return release;
}

std::size_t SwitchQueue::overload_for(std::size_t depth, std::uint32_t size) const {
  const Duration out = drain_gap(size);
  return static_cast<std::size_t>(times(depth, out) / (out - path_.least_gap(size))) + 1;
}

Passage SwitchQueue::fill(std::size_t frames, std::uint32_t size, std::optional<Trickle> trickle) {
  const Duration gap = path_.least_gap(size);
  if (!holds_) {
    path_.send(overload_for(frames, size), path_.begin(size), gap);
    return path_.finish();
  }
  const SwitchPath::Crossing crossing = path_.crossing();
  const Time release =
      send_held(frames, 0, size, gap, crossing.high - crossing.usual + SwitchPath::pause_reaction);
  if (trickle) {
    path_.trickle(release + times(frames - std::min(trickle->from, frames), drain_gap(size)),
                  trickle->from - trickle->to, trickle->step);
  }
  return path_.finish();
}

Passage SwitchQueue::fill_to_brim(std::uint32_t size) {
  for (const std::uint64_t share : {64, 8, 3}) {
    Passage passage = fill(deepest.count / share / size, size);
    if (passage.lost_any()) return passage;
  }
  return fill(deepest.count / size, size);
}

// Frames leave half a gap after others come, so that no error of the stamps can swap the two.
Passage SwitchQueue::dwell(std::size_t high, std::size_t low, std::size_t count,
                           std::uint32_t size) {
  const Duration out = drain_gap(size);
  const Duration fastest = path_.least_gap(size);
  if (fastest > out * 101 / 100) {
    throw OutOfReach(
        fmt::format("a steady queue takes the {} at which it drains; raise "
                    "tester.max_rate, or shape the switch's way out",
                    to_text(drain_)));
  }
  const Duration gap =
      std::max(out + times(high - low, out) / static_cast<std::int64_t>(count), fastest);
  if (holds_) {
    send_held(high, count, size, gap, gap / 2);
  } else {
    const std::size_t burst = overload_for(high, size);
    const Time start = path_.begin(size);
    path_.send(burst, start, fastest);
    path_.send(count, start + times(burst - high, out) + out / 2, gap);
  }
  return path_.finish();
}

}  // namespace rocelab
