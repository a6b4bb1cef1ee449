#include <algorithm>

#include "mechanisms/pfc/probe/experiments.hpp"
#include "mechanisms/pfc/traits.hpp"
#include "probing/samples.hpp"
#include "probing/sender_stream.hpp"

namespace rocelab {
namespace {

// How long to wait for the sender to stop: twice the largest pfc_reaction that it can have.
constexpr Duration pause_timeout = 200us;

/// Pauses the stream once, and returns the sender's reaction time, or nothing if it does not stop.
/// The sender stopped between its last frame and the time, `gap` later, when the next was due.
std::optional<Sample> pause_once(Rig& sender, SenderStream& stream, Duration gap, Time at) {
  // A gap of over half the requested pause time shows that the sender stopped.
  const Duration min_silence =
      sender.port(0).rate().time_of(Pause::max_quanta * Pause::quantum_bytes) / 2;
  stream.pause(at, Pause::max_quanta);
  const TracedPacket pause = stream.await_sent(at);
  const std::vector<StreamFrame>& frames = stream.frames();
  auto next = std::max<std::size_t>(frames_between(frames, Time(), at).size(), 1);
  for (;; ++next) {
    stream.await_frames(next + 1);
    if (frames[next].at - frames[next - 1].at > min_silence) break;
    if (frames[next].at > pause.last_bit + pause_timeout + 2 * sender.cable_delay()) return {};
  }
  const StreamFrame last = frames[next - 1];
  Sample sample = delay_between(pause, {.first_bit = last.at + gap + stream.noise()}, sender);
  sample.low = std::max(sample.low - gap - stream.noise(), Duration());
  sample.evidence = {{true, "PFC", Psn(), pause.first_bit}, evidence_of(last)};
  return sample;
}

}  // namespace

Fingerprint measure_pfc_reaction(Rig& sender) {
  SenderStream stream(sender, {});
  stream.settle();
  const std::vector<StreamFrame>& frames = stream.frames();
  const Duration gap = (frames.back().at - frames.front().at) / (std::ssize(frames) - 1);
  std::int64_t trial = 0;
  const auto pause_at_next_phase = [&] {
    stream.await_frames(frames.size() + 32);
    // The pause falls at each sixteenth of a frame's time in turn, in a scattered order.
    const Duration phase = gap * (++trial * 7 % 16) / 16;
    return pause_once(sender, stream, gap, sender.port(0).earliest(/*commands=*/2) + phase);
  };
  return {{trait::sender_pfc_reaction,
           sample_answers(pause_at_next_phase, sender.tolerance(trait::sender_pfc_reaction),
                          "the sender stopped for only some of the pause frames")}};
}

}  // namespace rocelab
