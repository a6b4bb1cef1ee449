// Measures how soon and how deeply a lone CNP cuts the rate of a new QP.

#include <algorithm>
#include <cmath>

#include "common/quantiles.hpp"
#include "mechanisms/congestion_control/probe/rate_control.hpp"
#include "mechanisms/congestion_control/traits.hpp"

namespace rocelab::dcqcn {
namespace {

/// A rate above this share of the full rate is not a cut. The shallowest first_cut is 0.95.
constexpr double uncut_share = 0.975;
/// The lower rate is read for this long, which is less than the shortest increase_period.
constexpr Duration level_time = 36us;
/// The noise to allow for before any has been measured: a slow clock and a short stall.
constexpr Duration assumed_noise = 60ns;

/// The frame at which a stream was seen to have slowed, and an earlier one from before it slowed.
struct Slowdown {
  std::size_t before = 0;
  std::size_t seen = 0;
};

/// Waits for the rate over a sliding block of frames to fall below `uncut_share` of the full rate.
/// The search starts with the block that ends at frame `next`. A block is longer than the largest
/// burst, so it always includes a gap between bursts.
std::optional<Slowdown> await_slowdown(const Sender& sender, Trial& trial, std::size_t next,
                                       Time deadline) {
  // A coarse clock needs a longer block, so that the shallowest cut delays the block's last frame
  // by more than the clock's error.
  const auto block =
      std::max<Duration>({12us, sender.time_of(128'000), 100 * sender.rig.port(0).resolution()});
  for (std::size_t first = 0;;) {
    const Frames frames = trial.frames();
    for (; next < frames.size(); ++next) {
      while (first + 1 < next && frames[next].at - frames[first + 1].at >= block) ++first;
      const Duration lag = frames[next].at - frames[first].at -
                           sender.time_of(frames[next].bytes - frames[first].bytes);
      if (frames[next].at > trial.start() && lag > scaled(block, 1 - uncut_share))
        return Slowdown{first, next};
    }
    const Time now = std::max(sender.rig.loop().now(), trial.start());
    if (now > deadline) return {};
    trial.stream().watch_until(now + 8us);
  }
}

/// Returns the starts of the bursts in the `level_time` from `from`, and at least four of them
/// unless the sender stops.
std::vector<StreamFrame> await_level(Trial& trial, Time from) {
  for (Duration span = level_time;; span += span / 2) {
    trial.stream().watch_until(from + span);
    std::vector<StreamFrame> bursts = trial.bursts(from);
    const std::size_t wanted =
        std::max<std::size_t>(frames_between(bursts, from, from + level_time).size(), 4);
    if (bursts.size() < wanted && span < 20ms) continue;
    bursts.resize(std::min(wanted, bursts.size()));
    return bursts;
  }
}

std::int64_t median_bytes_between(Frames frames) {
  std::vector<std::int64_t> sizes;
  for (std::size_t index = 1; index < frames.size(); ++index)
    sizes.push_back(frames[index].bytes - frames[index - 1].bytes);
  return median(std::move(sizes));
}

/// Returns the index of the frame that follows the first idle time of at least `idle`.
std::size_t after_first_gap(const Sender& sender, Frames frames, Slowdown slowdown, Duration idle) {
  std::size_t index = slowdown.before + 1;
  while (index < slowdown.seen &&
         frames[index].at - frames[index - 1].at <
             sender.time_of(frames[index].bytes - frames[index - 1].bytes) + idle)
    ++index;
  return index;
}

/// Fills in the share and the time of `cut`. The share comes from a line fitted to the steady `run`
/// after the cut, in a plot of bytes against time. The cut is where that line crosses the line of
/// the full rate.
void fit_level(const Sender& sender, const Trial& trial, Slowdown slowdown, Frames run, Cut& cut) {
  const RateFit after(run);
  const double share = after.rate() / sender.full_rate;
  cut.jitter = after.jitter();
  const Duration noise = std::max({cut.jitter, sender.noise, 2 * sender.rig.port(0).resolution()});
  const double error = after.worst_error(2 * noise) / sender.full_rate + 1e-4;
  cut.share.low = share - error;
  cut.share.high = share + error;
  if (share > uncut_share) return;

  // Noise moves the intersection more, the more alike the two slopes are.
  cut.error = scaled(noise, share / (1 - share) / 2) + 2 * sender.rig.port(0).resolution();
  const Frames frames = trial.frames();
  // Each stall shifts the line of the full rate. So the second pass fits that line again, to frames
  // just before the crossing that the first pass found.
  std::size_t last = slowdown.before;
  for (int pass = 0; pass < 2; ++pass) {
    const Frames recent = frames.first(last + 1).last(std::min<std::size_t>(last + 1, 16));
    const StreamFrame& origin = recent.back();
    Duration offset{};
    for (const StreamFrame& frame : recent)
      offset += frame.at - origin.at + sender.time_of(origin.bytes - frame.bytes);
    const Time on_line = origin.at + offset / std::ssize(recent);
    const Duration lead = on_line - after.time_at(static_cast<double>(origin.bytes));
    const Time crossing = on_line + scaled(lead, share / (1 - share));
    cut.crossing = crossing - cut.cnp.first_bit;
    const std::size_t earlier =
        frames_between(frames, Time(), crossing - 4 * cut.error - 2 * cut.frame).size();
    last = std::max(last + 1, earlier) - 1;
  }
}

/// Takes the share from the slower of the first two gaps, when no three bursts had one rate.
void read_lone_gap(const Sender& sender, Frames bursts, Cut& cut) {
  const Time first_burst = cut.cnp.first_bit + cut.first_gap - cut.burst;
  double share = ratio(cut.burst, bursts[0].at - first_burst);
  cut.share_until = bursts[0].at - cut.cnp.first_bit;
  const double second =
      ratio(sender.time_of(bursts[1].bytes - bursts[0].bytes), bursts[1].at - bursts[0].at);
  if (second < share) {
    share = second;
    cut.share_until = bursts[1].at - cut.cnp.first_bit;
  }
  cut.share.low = cut.share.high = share;
  cut.crossing = cut.first_gap - cut.burst;
  cut.error = 2 * sender.rig.port(0).resolution();
}

std::optional<Cut> read_cut(Sender& sender, Trial& trial, Slowdown slowdown,
                            const TracedPacket& cnp) {
  const std::vector<StreamFrame> bursts = await_level(trial, trial.frames()[slowdown.seen].at);
  if (bursts.size() < 4) return {};
  const Frames frames = trial.frames();
  const std::int64_t frame_bytes = median_bytes_between(frames.first(slowdown.seen + 1).last(2));
  const std::int64_t burst_bytes = median_bytes_between(bursts);
  Cut cut{.frame = sender.time_of(frame_bytes), .burst = sender.time_of(burst_bytes), .cnp = cnp};
  const Duration idle = (bursts[3].at - bursts[0].at) / 3 - cut.burst;
  const std::size_t resumed = after_first_gap(sender, frames, slowdown, idle * 3 / 10);
  cut.first_gap = frames[resumed - 1].at + cut.frame - cnp.first_bit;
  cut.share.evidence = {evidence_of(cnp), evidence_of(frames[resumed])};

  const Duration noise = std::max(assumed_noise, 2 * sender.rig.port(0).resolution());
  const Staircase stairs = staircase_of(bursts, noise, Time(), /*cuts_are_over=*/true);
  if (!stairs.runs.empty()) {
    Frames run = stairs.runs.front();
    // The last few bursts may be past an increase that is too recent to be recognised.
    run = run.first(run.size() - run.size() / 8);
    fit_level(sender, trial, slowdown, run, cut);
    if (cut.share.middle() > uncut_share) return {};
    // A run at a later, higher rate would intersect the full rate long before the first gap.
    cut.is_steady =
        cut.first_gap - cut.crossing <= cut.burst * 3 / 2 + 4 * cut.error + 2 * cut.frame;
  }
  if (!cut.is_steady) read_lone_gap(sender, bursts, cut);
  if (cut.share.middle() > uncut_share) return {};
  if (cut.is_steady && burst_bytes < 2 * frame_bytes) cut.first_gap = Duration();
  cut.first_gap = std::max(cut.first_gap, cut.crossing + cut.frame);
  if (sender.max_delay == Duration::zero()) {
    sender.burst_bytes = burst_bytes;
    sender.burst_frames = (burst_bytes + frame_bytes / 2) / frame_bytes;
  }
  return cut;
}

Duration spread_of(const std::vector<Cut>& cuts, Duration Cut::* time) {
  const auto [least, most] = std::ranges::minmax_element(cuts, {}, time);
  return (*most).*time - (*least).*time;
}

/// Returns each trial's bounds on the delay of its cut. The trials sent their CNPs at all phases of
/// a burst. Whichever of `first_gap` and `crossing` does not depend on that phase marks the cut
/// itself. If both do, the cut lies between them.
std::vector<Sample> delays_of(const std::vector<Cut>& cuts) {
  const Duration steady = cuts.front().burst / 3 + cuts.front().frame;
  const bool gap_marks_cut = cuts.size() > 1 && spread_of(cuts, &Cut::first_gap) <= steady;
  const bool crossing_marks_cut = cuts.size() > 1 && spread_of(cuts, &Cut::crossing) <= steady;
  std::vector<Sample> delays;
  delays.reserve(cuts.size());
  for (const Cut& cut : cuts) {
    const Duration low = gap_marks_cut ? cut.first_gap - 2 * cut.frame : cut.crossing - cut.frame;
    const Duration high =
        crossing_marks_cut && !gap_marks_cut ? cut.crossing + cut.frame : cut.first_gap;
    delays.push_back({low - cut.error, high + cut.error, cut.share.evidence});
  }
  return delays;
}

Measurement reaction_of(const std::vector<Cut>& cuts, Rig& rig) {
  const TracedPacket& cnp = cuts.front().cnp;
  // The part of each delay that is not the sender's: the CNP's own length, and the cable both ways.
  const Duration outside = cnp.last_bit - cnp.first_bit + 2 * rig.cable_delay();
  std::vector<Sample> delays = delays_of(cuts);
  for (Sample& delay : delays) {
    delay.low = std::max(delay.low - outside - rig.lag().sending - rig.lag().receiving, Duration());
    delay.high = std::max(delay.high - outside, Duration());
  }
  // If the phase within a burst is all that varies, the cut lies within every trial's bounds.
  const Duration low = std::ranges::max(delays, {}, &Sample::low).low;
  const Duration high = std::ranges::min(delays, {}, &Sample::high).high;
  const Cut& cut = cuts.front();
  if (low <= high && cut.burst > 8 * cut.frame &&
      spread_of(cuts, &Cut::crossing) > cut.burst * 3 / 4)
    return time_between(low, (low + high) / 2, high, cut.share.evidence);
  return median_of(std::move(delays));
}

void set_share(FirstCuts& found) {
  std::vector<Reading> steady;
  for (const Cut& cut : found.cuts) {
    if (cut.is_steady) steady.push_back(cut.share);
  }
  if (2 * steady.size() > found.cuts.size()) {
    found.share = median_of(Share(), std::move(steady));
    return;
  }
  // Too few trials had a steady rate, so the share comes from single gaps. A cut in the middle of a
  // burst lengthens the first gap only in part, so the slowest trial is nearest to the true share.
  Cut slowest = std::ranges::min(found.cuts, {}, [](const Cut& cut) { return cut.share.high; });
  const double share = slowest.share.high;
  const auto phases = static_cast<double>(found.cuts.size());
  found.share = median_of(Share(), {{share - share * (1 - share) / phases - 0.002, share + 0.002,
                                     std::move(slowest.share.evidence)}});
  found.share_read_until = slowest.share_until;
}

}  // namespace

std::optional<Cut> watch_cut(Sender& sender, double phase, Duration timeout, bool with_cnp) {
  Trial trial(sender, {.mtu = sender.timing_mtu, .phase = phase});
  TracedPacket cnp{.first_bit = trial.start()};
  if (with_cnp) {
    trial.send_cnps(trial.start());
    cnp = trial.stream().await_sent(trial.start());
  }
  // A slowdown that does not last is a stall, and the watch goes on.
  for (std::size_t next = 1;; next = trial.frames().size()) {
    const std::optional<Slowdown> slowdown =
        await_slowdown(sender, trial, next, trial.start() + timeout);
    if (!slowdown) return {};
    if (std::optional<Cut> cut = read_cut(sender, trial, *slowdown, cnp)) return cut;
    if (sender.rig.loop().now() > trial.start() + timeout) return {};
  }
}

FirstCuts measure_first_cuts(Sender& sender, const Cut& first) {
  const Tolerance tolerance = sender.rig.tolerance(trait::sender_cnp_reaction);
  // A cut may wait for the tick of a timer, up to the longest cut_period.
  const Duration timeout = 2 * first.first_gap + 300us;
  FirstCuts found{.cuts = {first}};
  std::vector<Cut>& cuts = found.cuts;
  found.reaction = reaction_of(cuts, sender.rig);
  std::size_t misses = 0;
  // Doubling the trials helps only while the phase within a burst is what blurs the reaction.
  for (std::size_t wanted = 16; wanted <= 128 && !sender.keeps_state; wanted *= 2) {
    while (cuts.size() < wanted) {
      if (const std::optional<Cut> cut = watch_cut(sender, spread_fraction(cuts.size()), timeout))
        cuts.push_back(*cut);
      else if (++misses > 2 + cuts.size() / 2)
        throw Unmeasurable("a lone CNP cuts the rate of only some new QPs",
                           Absence::unknown_behaviour);
    }
    found.reaction = reaction_of(cuts, sender.rig);
    const Duration low = std::get<Duration>(found.reaction.interval.low);
    const Duration width = std::get<Duration>(found.reaction.interval.high) - low;
    if (width <= tolerance.at(low) + 2 * first.frame ||
        width > 3 * first.burst / std::ssize(cuts) + 2 * first.frame)
      break;
  }
  // Without a steady rate, the share must come from single gaps. That works only if the sender
  // sends bursts, and only over many trials. A sender that keeps its state allows just one.
  if (2 * std::ranges::count_if(cuts, &Cut::is_steady) <= std::ssize(cuts) &&
      (first.burst < 2 * first.frame || sender.keeps_state)) {
    throw Unmeasurable("a CNP slows the sender, but to no steady rate that could be read",
                       Absence::unknown_behaviour);
  }
  set_share(found);

  const std::vector<Sample> delays = delays_of(cuts);
  sender.min_delay = std::max(std::ranges::min(delays, {}, &Sample::low).low, Duration());
  sender.max_delay = std::ranges::max(delays, {}, &Sample::high).high;
  sender.share = magnitude(found.share.interval.high).value_or(sender.share);
  // The largest jitters may come from an increase, so the upper quartile stands for the noise.
  std::vector<Duration> jitters;
  std::ranges::transform(cuts, std::back_inserter(jitters), &Cut::jitter);
  std::ranges::sort(jitters);
  sender.noise =
      std::max(jitters[jitters.size() * 3 / 4], sender.rig.port(0).resolution()) * 3 / 2 +
      sender.rig.lag().receiving + Duration(8);
  return found;
}

}  // namespace rocelab::dcqcn
