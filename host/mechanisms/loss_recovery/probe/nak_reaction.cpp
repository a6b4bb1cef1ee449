#include <algorithm>

#include "mechanisms/loss_recovery/probe/experiments.hpp"
#include "mechanisms/loss_recovery/probe/nak_responder.hpp"
#include "mechanisms/loss_recovery/probe/reaction.hpp"
#include "mechanisms/loss_recovery/traits.hpp"

namespace rocelab {
namespace {

using Arrival = NakResponder::Arrival;

/// How long to wait for the reaction to a NAK. A real host's software may stall.
Duration nak_wait(const Rig& sender) {
  return answer_timeout + (sender.capabilities().software_driven ? 1s : 0s);
}

/// Runs one trial, with a NAK or else as a control.
RetransmissionDelays time_report(NakResponder& responder, bool as_loss, Duration wait) {
  if (!responder.begin_trial(NakResponder::Tail::one_packet)) return {};
  responder.report(as_loss);
  const std::optional<Arrival> resent = responder.next_retransmission(wait);
  if (!resent) return {std::nullopt};
  std::optional<Sample> delay = responder.delay_to(*resent);
  if (!delay) return {};
  return {std::move(delay)};
}

/// Retransmissions of consecutive packets, with no ACK between them.
struct Rerun {
  Arrival last;
  /// The packet that broke the sequence, if silence did not.
  std::optional<Arrival> next;
};

/// Follows the retransmissions from `first`, up to the packet `end` at most.
Rerun follow_rerun(NakResponder& responder, const Arrival& first, std::int32_t end, Duration wait) {
  Arrival last = first;
  while (last.index < end) {
    const std::optional<Arrival> next = responder.next_promptly(wait);
    if (!next || next->index != last.index + 1) return {last, next};
    last = *next;
  }
  return {last, std::nullopt};
}

/// Sends a NAK in a new trial, and returns the first retransmission. A trial that a timeout spoils
/// is repeated.
Arrival first_retransmission(NakResponder& responder, Duration wait) {
  constexpr int max_attempts = 8;
  for (int attempts = 0; attempts < max_attempts; ++attempts) {
    if (!responder.begin_trial(NakResponder::Tail::many_packets)) continue;
    responder.report(/*as_loss=*/true);
    const std::optional<Arrival> resent = responder.next_retransmission(wait);
    if (resent && responder.delay_to(*resent)) return *resent;
  }
  throw Unmeasurable("the sender's timeouts keep coming before its reaction to a NAK",
                     Absence::unreachable);
}

/// A go-back-N sender whose window shrinks at a loss also resends only a few packets at first. This
/// tells it from selective repeat, by acknowledging just those packets, round after round. The
/// window lets more out at once, and either grows or also limits the next message. Selective repeat
/// waits for its timeout, or resends the same number in each round and is then back at full speed.
///
/// `prompt` is a time within which the sender does not time out.
bool is_held_by_window(NakResponder& responder, Duration wait, Duration prompt) {
  Arrival first = first_retransmission(responder, wait);
  const std::int32_t end = responder.highest();
  std::int32_t first_round = 0;
  while (true) {
    const Arrival last = follow_rerun(responder, first, end, prompt).last;
    const std::int32_t round = last.index - first.index + 1;
    if (first_round == 0) first_round = round;
    if (round > first_round) return true;
    if (last.index == end) break;
    responder.acknowledge(last.index);
    const std::optional<Arrival> next = responder.next_promptly(prompt);
    if (!next || next->index != last.index + 1) return false;
    first = *next;
  }
  responder.complete_message();
  while (responder.highest() <= first_round + 1 && responder.next_promptly(prompt)) continue;
  return responder.highest() <= first_round + 1;
}

/// Sends a NAK and then nothing, and classifies what the sender retransmits. A timeout cannot pass
/// for a part of that, since it starts again at the oldest packet.
Measurement classify_recovery(NakResponder& responder, Duration wait) {
  const Arrival first = first_retransmission(responder, wait);
  const std::int32_t end = responder.highest();
  const std::optional<Sample> delay = responder.delay_to(first);
  const Rerun rerun = follow_rerun(responder, first, end, wait);
  const auto named = [&](std::string_view name) {
    std::vector<Evidence> evidence = delay ? delay->evidence : std::vector<Evidence>();
    if (rerun.last.index != first.index) evidence.push_back(evidence_of(rerun.last.traced));
    return Measurement::exactly(choice_named(trait::sender_recovery, name), std::move(evidence));
  };

  if (first.index == 0) return named("go-back-0");
  if (first.index != NakResponder::lost) {
    return Measurement::failed(
        "after a NAK, the sender resumes neither at the lost packet nor at the start of its "
        "message",
        Absence::unknown_behaviour, responder.curve());
  }
  if (rerun.last.index == end) {
    Measurement recovery = named("go-back-n");
    // With only one packet in flight, selective repeat sends the same.
    if (end == first.index) recovery.interval.low = named("selective-repeat").interval.low;
    return recovery;
  }
  if (rerun.next && rerun.next->index > rerun.last.index) return named("selective-repeat");

  Duration prompt = responder.pause();
  if (rerun.next) {
    const Duration silence = rerun.next->traced.first_bit - rerun.last.traced.first_bit;
    const Duration gap = (rerun.last.traced.first_bit - first.traced.first_bit) /
                         std::max(rerun.last.index - first.index, 1);
    // A sender that has slowed down a lot was still going on when it timed out.
    if (silence < 2 * gap) return named("go-back-n");
    prompt = std::min(prompt, silence / 4);
  }
  return named(is_held_by_window(responder, wait, prompt) ? "go-back-n" : "selective-repeat");
}

/// A stray timeout or a frame that the path drops can spoil one trial, so two must agree.
Measurement recovery_of(NakResponder& responder, Duration wait) {
  constexpr std::size_t max_trials = 4;
  std::vector<Measurement> earlier;
  while (earlier.size() < max_trials) {
    Measurement recovery = classify_recovery(responder, wait);
    if (std::ranges::count(earlier, recovery.value, &Measurement::value) > 0) return recovery;
    earlier.push_back(std::move(recovery));
  }
  return Measurement::failed("the sender recovers from each NAK in another way",
                             Absence::unknown_behaviour, responder.curve());
}

}  // namespace

/// NAKs a packet in each of many messages. The first retransmission gives the NAK reaction, and
/// those that follow it show how the sender recovers.
Fingerprint measure_loss_recovery(Rig& sender) {
  NakResponder responder(sender);
  const Duration wait = nak_wait(sender);
  const Measurement reaction = time_reaction(
      sender,
      {.loss = [&] { return time_report(responder, /*as_loss=*/true, wait); },
       .control = [&](Duration limit) { return time_report(responder, /*as_loss=*/false, limit); },
       .stimulus = "a NAK",
       .wait = answer_timeout});
  const Measurement recovery = attempt([&] { return recovery_of(responder, wait); });
  if (recovery.value) responder.finish();
  return {{trait::sender_recovery, recovery}, {trait::sender_nak_reaction, reaction}};
}

}  // namespace rocelab
