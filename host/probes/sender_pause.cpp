#include <algorithm>

#include "probes/experiments.hpp"
#include "probes/outflow.hpp"
#include "probes/samples.hpp"

namespace rocelab {
namespace {

// Twice the slowest reaction in the trait's range.
constexpr Duration pause_patience = 200us;

/// Pauses a stream once. The reaction lies between its last frame and the one that never came.
std::optional<Sample> pause_once(Rig& sender, Outflow& flow, Duration gap, Time at) {
  const Duration silence =
      sender.port(0).rate().time_of(Pause::most_quanta * Pause::quantum_bytes) / 2;
  flow.pause(at, Pause::most_quanta);
  const Seen pause = flow.sent_from(at);
  const std::vector<Beat>& beats = flow.beats();
  auto next = std::max<std::size_t>(beats_between(beats, Time(), at).size(), 1);
  for (;; ++next) {
    flow.await_beats(next + 1);
    if (beats[next].at - beats[next - 1].at > silence) break;
    if (beats[next].at > pause.last_bit + pause_patience + 2 * sender.cable_delay()) return {};
  }
  const Beat last = beats[next - 1];
  Sample sample = delay_between(pause, {.first_bit = last.at + gap + flow.noise()}, sender);
  sample.low = std::max(sample.low - gap - flow.noise(), Duration());
  sample.evidence = {{true, "PFC", Psn(), pause.first_bit}, evidence_of(last)};
  return sample;
}

}  // namespace

Fingerprint measure_pfc_reaction(Rig& sender) {
  if (sender.network().in_place) throw OutOfReach("pause frames reach only the switch on the way");
  if (sender.through_os())
    throw OutOfReach("too coarse a clock: a pause is shorter than an operating system's noise");
  if (!sender.hears_pauses())
    throw OutOfReach("the tester's NIC keeps pause frames to itself; use a card");
  if (!sender.network().may_stall)
    throw OutOfReach("it takes pause frames; if they are safe, set tester.allow_stalls");
  Outflow flow(sender, {});
  flow.settle();
  const std::vector<Beat>& beats = flow.beats();
  const Duration gap = (beats.back().at - beats.front().at) / (std::ssize(beats) - 1);
  std::int64_t trial = 0;
  return {{Trait::sender_pfc_reaction, sample_answers(
                                           [&] {
                                             flow.await_beats(beats.size() + 32);
                                             // Each pause meets the stream at another phase.
                                             return pause_once(sender, flow, gap,
                                                               sender.port(0).earliest(2) +
                                                                   gap * (++trial * 7 % 16) / 16);
                                           },
                                           sender.tolerance(Trait::sender_pfc_reaction), "pause")}};
}

}  // namespace rocelab
