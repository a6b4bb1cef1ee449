#include <algorithm>
#include <cmath>
#include <span>

#include "common/quantiles.hpp"
#include "mechanisms/congestion_signals/probe/reactions.hpp"
#include "mechanisms/pacing/traits.hpp"
#include "probing/experiment.hpp"
#include "wire/ethernet.hpp"

namespace rocelab {
namespace {

using signals::Baseline;
using signals::CongestionPeer;

constexpr std::uint32_t burst_mtu = 1024;

enum class SlowingSignal : std::uint8_t { cnp, delay, loss };

/// Frames that were sent back to back, and the time until the next such run began.
struct FrameRun {
  Time start;
  std::int64_t frames = 0;
  Duration period{};

  /// The run's period, divided by the time that its frames take at the sender's full rate.
  double slowdown_factor(const Baseline& baseline) const {
    return period / (1.0 * baseline.gap * frames);
  }
};

/// Returns the complete runs that begin after `from`.
std::vector<FrameRun> runs_after(const CongestionPeer& peer, const Baseline& baseline, Time from) {
  const auto& frames = peer.frames();
  const Duration back_to_back = std::min(baseline.usual_gap, 2 * baseline.gap) * 5 / 4;
  std::vector<FrameRun> runs;
  std::optional<std::size_t> first;
  for (std::size_t index = std::max<std::size_t>(peer.index_at(from), 1); index < frames.size();
       ++index) {
    if (frames[index].at - frames[index - 1].at <= back_to_back) continue;
    if (first) {
      runs.push_back({frames[*first].at, static_cast<std::int64_t>(index - *first),
                      frames[index].at - frames[*first].at});
    }
    first = index;
  }
  return runs;
}

/// Slows a stream down, and keeps it slow while its frames are watched.
class Throttle {
 public:
  Throttle(CongestionPeer& peer, const Baseline& baseline, SlowingSignal signal)
      : peer_(peer), baseline_(baseline), signal_(signal), deadline_(peer.soon() + 1s) {
    signals::warm_up(peer, baseline);
    if (signal == SlowingSignal::delay) signals::raise_delay_until_slower(peer, baseline);
    first_frame_ = peer.frames().size();
  }

  /// Watches one more stretch of frames, and repeats the signal if they were fast. Returns false
  /// when the time or the frames for this are used up.
  bool watch_stretch() {
    constexpr std::int64_t stretch = 96;
    constexpr std::size_t most_frames = 100'000;
    const Time from = peer_.frames().back().at;
    if (!peer_.await_frames(stretch, deadline_)) return false;
    slowdown_factor_ = (peer_.frames().back().at - from) / (1.0 * baseline_.gap) /
                       static_cast<double>(peer_.count(from, peer_.frames().back().at));
    if (signal_ == SlowingSignal::cnp && slowdown_factor_ < 3 && peer_.soon() >= cnps_until_) {
      cnps_until_ = peer_.soon() + 16us;
      peer_.send_cnps(peer_.soon(), cnps_until_, 1us);
    } else if (signal_ == SlowingSignal::loss && slowdown_factor_ < 1.1) {
      signals::lose_packet(peer_);
      peer_.resume_prompt_acks();
      peer_.await_frames(stretch, deadline_);
    }
    return peer_.frames().size() < first_frame_ + most_frames;
  }

  /// The sender's full rate, divided by its rate in the last stretch.
  double slowdown_factor() const { return slowdown_factor_; }

 private:
  CongestionPeer& peer_;
  const Baseline& baseline_;
  SlowingSignal signal_;
  Time deadline_;
  std::size_t first_frame_ = 0;
  Time cnps_until_;
  double slowdown_factor_ = 1;
};

/// Measures the burst of a sender that always has data, as the median length of the runs that a
/// clear pause follows. The median ignores the odd run that is sent at the full rate, or that a
/// stall has split.
Measurement steady_burst(Rig& sender, const Baseline& baseline, SlowingSignal signal) {
  constexpr std::size_t enough_runs = 48;
  constexpr std::size_t fewest_runs = 6;
  CongestionPeer peer(sender, {.mtu = baseline.mtu});
  Throttle throttle(peer, baseline, signal);
  const Time start = peer.soon();
  const auto runs_slower_than = [&](double slowdown_factor) {
    std::vector<FrameRun> runs = runs_after(peer, baseline, start);
    std::erase_if(
        runs, [&](const FrameRun& run) { return run.slowdown_factor(baseline) < slowdown_factor; });
    return runs;
  };
  // Prefer runs at a low rate, whose pauses are clearest. Use faster ones only if those are too
  // few.
  std::vector<FrameRun> runs;
  while (runs.size() < enough_runs && throttle.watch_stretch()) {
    if (throttle.slowdown_factor() > 1.5) runs = runs_slower_than(1.8);
  }
  if (runs.size() < enough_runs) runs = runs_slower_than(1.15);
  if (runs.size() < fewest_runs)
    throw Unmeasurable("the sender did not stay slow for long enough to show its bursts");

  std::ranges::stable_sort(runs, {}, &FrameRun::frames);
  const auto bytes_of = [&](const FrameRun& run) {
    return Bytes{static_cast<std::uint64_t>(run.frames) * (peer.frame_length() + ethernet::fcs)};
  };
  const FrameRun& median_run = runs[runs.size() / 2];
  // An even pacer's burst is one frame at any MTU, so it may be anything up to this frame.
  const Bytes low = median_run.frames == 1 ? Bytes() : bytes_of(runs[runs.size() / 4]);
  return {.value = bytes_of(median_run),
          .interval = {low, bytes_of(runs[runs.size() * 3 / 4])},
          .evidence = {peer.evidence_at(median_run.start),
                       peer.evidence_at(median_run.start + median_run.period)}};
}

/// Returns the size of the sender's token bucket in frames, or 1 if none shows. A token bucket
/// paces evenly while it has data, and bursts only after an idle time. So the tester slows the
/// sender, and idles it by withholding the ACK of its message. The next message starts with a burst
/// of the whole bucket, plus the tokens that accrue during that burst, which are subtracted.
std::int64_t token_bucket_frames(Rig& sender, const Baseline& baseline, SlowingSignal signal) {
  constexpr std::int64_t message_frames = 512;
  constexpr std::int64_t later_runs = 8;
  constexpr Duration longest_wait = 800us;
  const Bytes message{std::uint64_t{baseline.mtu} * message_frames};
  CongestionPeer peer(sender, {.mtu = baseline.mtu, .lone_message = message});
  Throttle throttle(peer, baseline, signal);
  while (throttle.slowdown_factor() < 1.5) {
    if (!throttle.watch_stretch()) return 1;
  }
  const Time start = peer.soon();
  peer.withhold_acks(start);
  const auto rest = std::chrono::duration_cast<Duration>(
      throttle.slowdown_factor() * baseline.gap * (signals::largest_burst.count / baseline.mtu));
  const auto ends_message = [&] {
    return peer.frames().back().at > start && (peer.highest_packet() + 1) % message_frames == 0;
  };
  if (!peer.watch_until(start + longest_wait, ends_message)) return 1;
  peer.watch_until(peer.frames().back().at + std::min(rest, longest_wait));
  const Time resumed = peer.acknowledge(peer.highest_packet());
  peer.await_frames(message_frames, resumed + longest_wait);

  const std::vector<FrameRun> runs = runs_after(peer, baseline, resumed);
  if (peer.first_retransmission(start) || std::ssize(runs) <= later_runs) return 1;
  std::vector<double> slowdown_factors;
  for (const FrameRun& run : std::span(runs).subspan(1, later_runs)) {
    if (run.frames > 1) return 1;
    slowdown_factors.push_back(run.slowdown_factor(baseline));
  }
  const double accrued_share = 1 / median(slowdown_factors);
  return std::max<std::int64_t>(
      1, std::llround(static_cast<double>(runs.front().frames) * (1 - accrued_share)));
}

Measurement burst_under(Rig& sender, const Baseline& baseline, SlowingSignal signal) {
  Measurement burst = steady_burst(sender, baseline, signal);
  const Bytes frame = std::get<Bytes>(burst.value.value_or(Bytes()));
  // A lower bound of zero means that the sender paces single frames, which a token bucket does too.
  if (burst.interval.low != Value(Bytes())) return burst;
  // A sender that saves up only one extra frame while it is idle still counts as pacing evenly.
  if (const std::int64_t frames = token_bucket_frames(sender, baseline, signal); frames > 2) {
    const auto bucket = static_cast<std::uint64_t>(frames);
    burst.value = Bytes{bucket * frame.count};
    burst.interval = {frame, Bytes{(bucket + 2) * frame.count}};
  }
  return burst;
}

Fingerprint measure_pacing_burst(Rig& sender) {
  using enum signals::Limit;
  const Baseline baseline = signals::measure_baseline(sender, burst_mtu);
  if (2 * sender.port(0).resolution() > baseline.gap)
    throw OutOfReach(
        "too coarse a clock: the timestamps do not show which frames came back to back");
  const auto window_limited_error = [] {
    return Unmeasurable("the sender limits a window, and not a rate", Absence::hidden);
  };
  if (signals::slowdown_by_cnps(sender, baseline)) {
    // Measure the burst before testing for a window, since that test may leave a shared rate
    // limiter at its minimum.
    const Measurement burst =
        attempt([&] { return burst_under(sender, baseline, SlowingSignal::cnp); });
    if (signals::limit_under_cnps(sender, baseline) == window) throw window_limited_error();
    return {{trait::sender_pacing_burst, burst}};
  }
  if (signals::slowdown_by_delay(sender, baseline)) {
    // A sender paces a window of less than one packet, which then looks like a rate. That may
    // happen at only one MTU, so test both.
    if (signals::limit_after_delay(sender, baseline) == window ||
        (sender.capabilities().jumbo_frames &&
         signals::limit_after_delay(sender, signals::measure_baseline(sender, 4096)) == window))
      throw window_limited_error();
    return {{trait::sender_pacing_burst, burst_under(sender, baseline, SlowingSignal::delay)}};
  }
  const auto to_loss = signals::reaction_to_loss(sender, baseline);
  if (!to_loss) throw Unmeasurable("no signal slowed the sender down", Absence::hidden);
  if (to_loss->limit == window) throw window_limited_error();
  return {{trait::sender_pacing_burst, burst_under(sender, baseline, SlowingSignal::loss)}};
}

}  // namespace

std::vector<Experiment> pacing_experiments() {
  return {{.traits = {trait::sender_pacing_burst},
           .perform = measure_pacing_burst,
           .needs = {Need::direct_cable, Need::precise_timestamps},
           .traffic = "The sender streams, and the tester slows it with CNPs, late ACKs or NAKs."}};
}

}  // namespace rocelab
