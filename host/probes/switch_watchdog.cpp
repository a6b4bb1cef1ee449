#include <algorithm>

#include "probes/experiments.hpp"
#include "probes/switch_classes.hpp"

namespace rocelab {
namespace {

/// One frame, sent into an unbroken pause.
struct Storm {
  Duration span{};
  /// The frame was dropped, or let out early.
  bool tripped = false;
  std::vector<Evidence> evidence;
};

/// A real switch restores its queue only after a time with no pause frame.
void await_restoration(SwitchPath& path) {
  for (Duration quiet = 100ms; !path.waited(path.cross_held()); quiet *= 2) {
    if (quiet > 10s) throw Wedged("after a pause storm, the switch never obeyed a pause again");
    path.rig().loop().run_for(quiet);
  }
}

Storm raise_storm(SwitchPath& path, Duration span) {
  const Passage passage = path.cross_held(span);
  Storm storm{passage.released - passage.held,
              !path.waited(passage),
              {{true, "pause", Psn(), passage.held}, {true, "resume", Psn(), passage.released}}};
  if (passage.arrived > 0) storm.evidence.push_back(passage.evidence(0));
  if (storm.tripped) await_restoration(path);
  return storm;
}

/// A switch that polls trips anywhere within its period. So an end of the interval moves outwards
/// until it ends the same way `times` times running. Returns whether it moved.
bool confirm(SwitchPath& path, Storm& end, int times) {
  const Duration found = end.span;
  Duration step = found / 16;
  for (int agreed = 0; agreed < times && end.span > Duration::zero(); ++agreed) {
    if (raise_storm(path, end.span).tripped == end.tripped) continue;
    if (step > 2 * found)
      throw Unmeasurable("even far longer pauses trip the switch only at times");
    end.span = std::max(end.span + (end.tripped ? step : -step), Duration::zero());
    step += step / 2;
    agreed = -1;
  }
  return end.span != found;
}

}  // namespace

/// Searches for the longest pause that a queued frame sits out.
Fingerprint measure_watchdog(Rig& network_switch) {
  constexpr Trait trait = Trait::switch_pfc_watchdog;
  require_pauses(network_switch);
  SwitchPath path(network_switch);
  require_held_class(path);

  Storm low;
  Storm high;
  for (const Duration span : {16ms, 64ms, 256ms, 1024ms}) {
    high = raise_storm(path, span);
    if (high.tripped) break;
    low = high;
  }
  if (!high.tripped) return {{trait, Measurement::exactly(Beyond{}, low.evidence)}};
  const Duration shortest = 4 * path.crossing().high + 8 * SwitchPath::pause_reaction;
  while (high.span - low.span > network_switch.tolerance(trait).at(low.span) / 2 &&
         high.span > shortest) {
    const Storm storm = raise_storm(path, (low.span + high.span) / 2);
    (storm.tripped ? high : low) = storm;
  }
  if (confirm(path, low, 3) || confirm(path, high, 3)) {
    confirm(path, low, 12);
    confirm(path, high, 12);
  }

  using std::chrono::microseconds;
  const Duration stamps = 2 * network_switch.port(1).resolution();
  low.evidence.insert(low.evidence.end(), high.evidence.begin(), high.evidence.end());
  return {{trait,
           {.value = Duration(std::chrono::round<microseconds>((low.span + high.span) / 2)),
            .interval = {Duration(std::chrono::floor<microseconds>(
                             std::max(low.span - stamps, Duration::zero()))),
                         Duration(std::chrono::ceil<microseconds>(high.span + stamps))},
            .evidence = std::move(low.evidence)}}};
}

}  // namespace rocelab
