#include <algorithm>

#include "mechanisms/pfc/probe/experiments.hpp"
#include "mechanisms/pfc/traits.hpp"
#include "probing/pausable_class.hpp"

namespace rocelab {
namespace {

/// The outcome of sending one frame into an egress port that stays paused for `span`.
struct PauseTrial {
  Duration span{};
  /// The watchdog fired: the frame was dropped, or forwarded before the pause ended.
  bool tripped = false;
  std::vector<Evidence> evidence;
};

/// Waits until the switch obeys PFC again. After its watchdog fires, a real switch does so only
/// after some time without pause frames.
void await_recovery(SwitchPath& path) {
  for (Duration wait = 100ms; !path.was_held_by_pause(path.send_one_paused()); wait *= 2) {
    if (wait > 10s) throw Wedged("after a pause storm, the switch never obeyed a pause again");
    path.rig().loop().run_for(wait);
  }
}

PauseTrial pause_for(SwitchPath& path, Duration span) {
  const SwitchTrial trial = path.send_one_paused(span);
  PauseTrial outcome{
      trial.pause_end - trial.pause_start,
      !path.was_held_by_pause(trial),
      {{true, "pause", Psn(), trial.pause_start}, {true, "resume", Psn(), trial.pause_end}}};
  if (trial.arrived > 0) outcome.evidence.push_back(trial.evidence(0));
  if (outcome.tripped) await_recovery(path);
  return outcome;
}

/// Checks one `end` of the search's result: the longest pause that did not trip the watchdog, or
/// the shortest that did. A watchdog that polls can fire anywhere within its polling period, so
/// `end.span` moves outwards until `required_trials` trials in a row agree with `end.tripped`.
/// Returns whether the span moved.
bool confirm(SwitchPath& path, PauseTrial& end, int required_trials) {
  const Duration original_span = end.span;
  Duration step = original_span / 16;
  for (int agreed = 0; agreed < required_trials && end.span > Duration::zero(); ++agreed) {
    if (pause_for(path, end.span).tripped == end.tripped) continue;
    if (step > 2 * original_span)
      throw Unmeasurable("the watchdog fires inconsistently, even for much longer pauses");
    end.span = std::max(end.span + (end.tripped ? step : -step), Duration::zero());
    step += step / 2;
    // Restart the count; the loop increments it to zero.
    agreed = -1;
  }
  return end.span != original_span;
}

}  // namespace

/// Bisects for the longest pause that a queued frame waits through without the watchdog firing.
Fingerprint measure_watchdog(Rig& network_switch) {
  constexpr Trait trait = trait::switch_pfc_watchdog;
  SwitchPath path(network_switch);
  require_pausable_class(path);

  // The longest pause that did not trip the watchdog.
  PauseTrial low;
  // The shortest pause that tripped it.
  PauseTrial high;
  for (const Duration span : {16ms, 64ms, 256ms, 1024ms}) {
    high = pause_for(path, span);
    if (high.tripped) break;
    low = high;
  }
  if (!high.tripped) return {{trait, Measurement::exactly(Beyond{}, low.evidence)}};
  const Duration min_span = 4 * path.transit().high + 8 * SwitchPath::pause_reaction;
  while (high.span - low.span > network_switch.tolerance(trait).at(low.span) / 2 &&
         high.span > min_span) {
    const PauseTrial outcome = pause_for(path, (low.span + high.span) / 2);
    (outcome.tripped ? high : low) = outcome;
  }
  if (confirm(path, low, 3) || confirm(path, high, 3)) {
    confirm(path, low, 12);
    confirm(path, high, 12);
  }

  using std::chrono::microseconds;
  const Duration clock_error = 2 * network_switch.port(1).resolution();
  low.evidence.insert(low.evidence.end(), high.evidence.begin(), high.evidence.end());
  return {{trait,
           {.value = Duration(std::chrono::round<microseconds>((low.span + high.span) / 2)),
            .interval = {Duration(std::chrono::floor<microseconds>(
                             std::max(low.span - clock_error, Duration::zero()))),
                         Duration(std::chrono::ceil<microseconds>(high.span + clock_error))},
            .evidence = std::move(low.evidence)}}};
}

}  // namespace rocelab
