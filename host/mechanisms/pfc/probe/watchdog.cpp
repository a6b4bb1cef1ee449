#include <algorithm>

#include "common/random.hpp"
#include "mechanisms/pfc/probe/experiments.hpp"
#include "mechanisms/pfc/probe/lossless_class.hpp"
#include "mechanisms/pfc/traits.hpp"

namespace rocelab {
namespace {

/// A trial in which one frame was sent into an egress port that stayed paused for `span`.
struct PauseTrial {
  Duration span{};
  std::vector<Evidence> evidence;
};

/// Pauses a switch for chosen spans, and keeps the two trials that bound its watchdog's time.
class WatchdogTrials {
 public:
  explicit WatchdogTrials(SwitchPath& path) : path_(path) {}

  const PauseTrial& longest_survived() const { return longest_survived_; }
  const PauseTrial& shortest_tripped() const { return shortest_tripped_; }

  /// Whether the watchdog fires: the frame is dropped, or forwarded before the pause ends.
  bool trips(Duration span) {
    const SwitchTrial trial = path_.send_one_paused(span);
    const bool tripped = !path_.was_held_by_pause(trial);
    PauseTrial outcome{
        span,
        {{true, "pause", Psn(), trial.pause_start}, {true, "resume", Psn(), trial.pause_end}}};
    if (trial.arrived > 0) outcome.evidence.push_back(trial.evidence(0));
    if (tripped && span < shortest_tripped_.span) shortest_tripped_ = outcome;
    if (!tripped && span > longest_survived_.span) longest_survived_ = outcome;

    // Leave the port unpaused for long enough that a polling watchdog notices, or it would count
    // two pauses as one. The random part of the wait starts the next pause at another phase of its
    // polling.
    const Duration idle = span + Duration(random_.between(0, span.count() / 2));
    path_.rig().loop().run_for(tripped ? std::max(idle, restoration_) : idle);
    if (tripped) await_restoration();
    return tripped;
  }

  /// Returns a span at which `required` trials in a row have the outcome `tripped`. It lengthens
  /// `span` to make the watchdog fire, and shortens it otherwise. One trial is not enough, since a
  /// watchdog that polls can fire anywhere within its polling period.
  Duration confirm_bound(Duration span, bool tripped, int required) {
    const Duration max_step = 2 * span;
    Duration step = span / 32;
    for (int agreed = 0; agreed < required && span > Duration::zero();) {
      if (trips(span) == tripped) {
        ++agreed;
        continue;
      }
      if (step > max_step)
        throw Unmeasurable("the watchdog fires inconsistently, even for much longer pauses");
      span = std::max(span + (tripped ? step : -step), Duration::zero());
      step += step / 2;
      agreed = 0;
    }
    return span;
  }

 private:
  /// Waits until the switch obeys PFC again. After its watchdog fires, a switch may ignore PFC
  /// until it has seen no pause frame for a restoration time. Each check sends one and so restarts
  /// that time, which is why the wait doubles.
  void await_restoration() {
    while (!path_.was_held_by_pause(path_.send_one_paused())) {
      restoration_ = std::max<Duration>(2 * restoration_, 125ms);
      if (restoration_ > 10s)
        throw Wedged("after a pause storm, the switch never obeyed a pause again");
      path_.rig().loop().run_for(restoration_);
    }
  }

  SwitchPath& path_;
  PauseTrial longest_survived_;
  PauseTrial shortest_tripped_{Duration::max()};
  /// The wait after which the switch has last been seen to obey pauses again.
  Duration restoration_{};
  Random random_{1};
};

}  // namespace

/// Bisects for the longest pause that a queued frame waits through without the watchdog firing.
Fingerprint measure_watchdog(Rig& network_switch) {
  constexpr Trait trait = trait::switch_pfc_watchdog;
  SwitchPath path(network_switch);
  // A watchdog need not watch a lossy class, even if that class obeys pauses.
  use_lossless_class(path);
  WatchdogTrials trials(path);
  const PauseTrial& survived = trials.longest_survived();
  const PauseTrial& tripped = trials.shortest_tripped();

  // The last span is twice the trait's range, since a watchdog may be late by a polling period.
  constexpr std::array spans{16ms, 64ms, 256ms, 1024ms, 2048ms};
  if (std::ranges::none_of(spans, [&](Duration span) { return trials.trips(span); }))
    return {{trait, Measurement::exactly(Beyond{}, survived.evidence)}};
  const Duration min_span = 4 * path.transit().high + 8 * SwitchPath::pause_reaction;
  while (tripped.span - survived.span > network_switch.tolerance(trait).at(survived.span) / 2 &&
         tripped.span > min_span)
    trials.trips((survived.span + tripped.span) / 2);

  // Confirm each bound with a few trials. If a pause then survives that is no shorter than one that
  // tripped, the watchdog polls, and the bounds need more trials. The margin keeps a bound that
  // lies exactly at the watchdog's time from looking like polling.
  const Duration margin = network_switch.tolerance(trait).at(survived.span) / 8;
  Duration low = survived.span - margin;
  Duration high = tripped.span + margin;
  for (const int required : {3, 12}) {
    low = trials.confirm_bound(low, /*tripped=*/false, required);
    high = trials.confirm_bound(high, /*tripped=*/true, required);
    if (survived.span < tripped.span) break;
  }

  using std::chrono::microseconds;
  const Duration clock_error = 2 * network_switch.port(1).resolution();
  std::vector<Evidence> evidence = survived.evidence;
  evidence.insert(evidence.end(), tripped.evidence.begin(), tripped.evidence.end());
  return {{trait,
           {.value = Duration(std::chrono::round<microseconds>((survived.span + tripped.span) / 2)),
            .interval = {Duration(std::chrono::floor<microseconds>(
                             std::max(low - clock_error, Duration::zero()))),
                         Duration(std::chrono::ceil<microseconds>(high + clock_error))},
            .evidence = std::move(evidence)}}};
}

}  // namespace rocelab
