#include "mechanisms/congestion_control/probe/cnp_trial.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

#include <fmt/core.h>

namespace rocelab::dcqcn {
namespace {

/// How long to wait for a sender that keeps its state to climb back to its full rate.
constexpr Duration recovery_timeout = 40s;
/// How long to wait for the next burst of a sender that is free to increase its rate.
constexpr Duration burst_timeout = 20ms;

/// Whether the steps from the time `from` on look real, and not like noise. The rate must not fall
/// after it has risen, or at all if `may_only_rise` is set.
bool is_plausible(const Staircase& stairs, Frames bursts, Time from, bool may_only_rise) {
  for (const RateStep& step : stairs.steps) {
    if (step.latest.at < from) continue;
    if (step.is_decrease() && may_only_rise) return false;
    may_only_rise = may_only_rise || !step.is_decrease();
  }
  // Most bursts must belong to runs whose rate is steady to within the noise.
  const std::size_t judged = frames_between(bursts, from, end_of_time).size();
  std::size_t in_runs = 0;
  for (const Frames run : stairs.runs) {
    if (RateFit(run).jitter() <= 3 * stairs.noise)
      in_runs += frames_between(run, from, end_of_time).size();
  }
  return judged < 16 || 10 * in_runs >= 6 * judged;
}

}  // namespace

Duration scaled(Duration time, double factor) {
  return Duration(std::llround(static_cast<double>(time.count()) * factor));
}

double ratio(Duration time, Duration other) {
  return static_cast<double>(time.count()) / static_cast<double>(other.count());
}

double spread_fraction(std::size_t index) {
  double fraction = 0;
  for (double digit = 0.5; index != 0; index /= 2, digit /= 2)
    fraction += index % 2 == 1 ? digit : 0;
  return fraction;
}

Duration Sender::time_of(std::int64_t wire_bytes) const {
  return scaled(8s, static_cast<double>(wire_bytes) / full_rate);
}

std::size_t Sender::next_address() {
  ++trials;
  return has_spare_addresses() ? trials % rig.capabilities().addresses : 0;
}

Trial::Trial(Sender& sender, const Options& options) : sender_(sender) {
  Loop& loop = sender.rig.loop();
  loop.run_until(sender.cnps_end);
  if (options.at_full_rate) {
    if (sender.keeps_state) await_recovery();
    // Wait a different time before each trial, so that the trials meet a free-running timer at all
    // of its phases. Multiples of the golden ratio spread those times evenly.
    const double fraction = std::fmod(static_cast<double>(sender.trials) * std::numbers::phi, 1);
    loop.run_for(scaled(997us, fraction));
  }
  open(options.mtu);
  const Time first = frames().front().at;
  const Duration burst = sender.time_of(sender.burst_bytes);
  const std::int64_t bursts_so_far = (sender.rig.port(0).earliest(/*commands=*/12) - first) / burst;
  start_ = first + (bursts_so_far + 1) * burst + scaled(burst, options.phase);
}

void Trial::await_recovery() {
  const double enough = 0.95 * sender_.full_rate;
  for (Duration rest = sender_.rest; rest < recovery_timeout; rest *= 2) {
    sender_.rig.loop().run_for(rest);
    open(Options().mtu);
    // A long rest may itself cause a slow restart, which ends only while the sender is sending.
    double rate = initial_rate_;
    for (double before = 0; rest > 10ms && rate < enough && rate > 1.05 * before;) {
      const Time until = sender_.rig.loop().now() + 700us;
      stream_->watch_until(until);
      before = std::exchange(rate, counted_rate(frames(), until - 100us, until));
    }
    stream_.reset();
    if (rate >= enough) return;
  }
  throw Unmeasurable(
      fmt::format("new QPs share the rate that earlier CNPs cut, and it did not recover within {}",
                  to_text(recovery_timeout)));
}

void Trial::open(std::uint32_t mtu) {
  stream_ = std::make_unique<SenderStream>(
      sender_.rig, SenderStream::Options{.mtu = mtu, .addresses = {sender_.next_address()}});
  // The first packets of a QP are slowed by cold caches.
  const Time from = frames().front().at + sender_.warm_up + 2us;
  const Time until = from + std::max<Duration>(18us, sender_.time_of(220'000));
  stream_->watch_until(until);
  initial_rate_ = counted_rate(frames(), from, until);
}

Time Trial::send_cnps(Time at, Duration span, Duration gap) {
  return sender_.cnps_end = stream_->send_cnps(at, span, gap);
}

std::vector<StreamFrame> Trial::bursts(Time from) const {
  const Frames all = frames();
  if (all.size() < 2) return {};
  // The size of a burst was measured at one MTU, and this stream may have another. The sender may
  // fix that size in bytes or in frames, so allow for the larger of the two.
  const std::int64_t frame = all[1].bytes - all[0].bytes;
  const std::int64_t max_burst_bytes =
      std::max(sender_.burst_bytes * 7 / 5, sender_.burst_frames * frame) + 2 * frame;
  const std::size_t first = frames_between(all, Time(), from).size();
  const auto context = std::min(first, static_cast<std::size_t>(max_burst_bytes / frame + 2));
  std::vector<StreamFrame> starts =
      burst_starts(all.subspan(first - context), sender_.full_rate, max_burst_bytes);
  starts.erase(starts.begin(), std::ranges::lower_bound(starts, from, {}, &StreamFrame::at));
  return starts;
}

double Trial::lowest_rate(Time from, Time until, Duration stretch) {
  for (Duration extra = stretch + 1us;; extra += extra / 2) {
    stream_->watch_until(until + extra);
    std::vector<StreamFrame> starts = bursts(from);
    // The first gap may follow only a part of a burst, and would look slower than the sender is.
    const auto whole = std::ranges::adjacent_find(starts, [&](const auto& one, const auto& next) {
      return 2 * (next.bytes - one.bytes) > sender_.burst_bytes;
    });
    if (whole != starts.end()) starts.erase(starts.begin(), whole);
    const Frames late = Frames(starts).subspan(frames_between(starts, Time(), until).size());
    if (!late.empty() && late.back().at - late.front().at >= stretch) {
      const Frames spare = frames_between(late, late.front().at + stretch, end_of_time).subspan(1);
      starts.resize(starts.size() - spare.size());
    } else if (extra > burst_timeout) {
      // The gap that is still open counts as if it ended now.
      starts.push_back({until + extra, frames().back().bytes + 1});
    } else {
      continue;
    }
    return std::max(slowest_rate(starts, stretch).value_or(0), 1.0);
  }
}

LateAcks::LateAcks(Rig& rig, Duration delay) : port_(rig.port(0)), usual_(port_.reflexes()) {
  Reflexes late = usual_;
  late.ack_delay += delay;
  port_.arm(late);
}

Staircase staircase_of(Frames bursts, Duration noise, Time from, bool cuts_are_over) {
  constexpr Duration max_noise = 4us;
  for (;; noise = std::max<Duration>(3 * noise, 10ns)) {
    Staircase stairs{.runs = steady_runs(bursts, noise), .noise = noise};
    stairs.steps = steps_between(stairs.runs, bursts, noise);
    if (3 * noise > max_noise || is_plausible(stairs, bursts, from, cuts_are_over)) return stairs;
  }
}

}  // namespace rocelab::dcqcn
