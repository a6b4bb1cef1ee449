#include <fmt/core.h>

#include "mechanisms/send_window/probe/experiments.hpp"
#include "mechanisms/send_window/traits.hpp"
#include "probing/trace.hpp"
#include "testbed/session.hpp"

namespace rocelab {
namespace {

constexpr std::uint32_t queue_depth = 128;

/// Withholds all ACKs, and counts the messages that a fresh QP sends before it stops. Only a QP's
/// first window is reliable, because perftest refills its send queue in batches.
Measurement count_window(Rig& sender) {
  // The sender counts as stopped after this long without a new message.
  const Duration silence = sender.capabilities().software_driven ? Duration(100ms) : Duration(1ms);
  const Session session(sender, {.role = Role::sender,
                                 .messages = std::uint64_t{2} * queue_depth,
                                 .depth = queue_depth,
                                 .timeout_code = no_timeout_code});
  const Psn first = session.qps().front().first_psn;
  const Trace trace(sender, 0);
  const std::vector<TracedPacket>& received = trace.all(Direction::received);
  sender.loop().run_until(sender.port(0).earliest(/*commands=*/0));
  session.job().go(Time());

  // Each message is one packet, so the highest PSN gives the count. `next` and `newest` are indexes
  // into `received`: the next packet to examine, and the one with the highest PSN.
  std::int32_t count = 0;
  std::size_t next = 0;
  std::size_t newest = 0;
  const auto one_more = [&] {
    while (next < received.size() && received[next].packet.psn.distance_from(first) < count) ++next;
    return next < received.size();
  };
  while (sender.await(one_more, count == 0 ? answer_timeout : silence)) {
    newest = next;
    count = received[newest].packet.psn.distance_from(first) + 1;
  }
  if (count == 0) throw Wedged(session.job().failure().value_or("the sender sent nothing"));
  return Measurement::exactly(Count{count},
                              {evidence_of(received.front()), evidence_of(received[newest])});
}

}  // namespace

Fingerprint measure_messages_in_flight(Rig& sender) {
  constexpr Trait trait = trait::sender_messages_in_flight;
  const Measurement first = count_window(sender);
  const Measurement second = count_window(sender);
  if (first.value == second.value) return {{trait, first}};
  throw Unmeasurable(
      fmt::format("the sender had {} messages in flight in one trial, and {} in the next",
                  to_text(trait, first.interval.low), to_text(trait, second.interval.low)),
      Absence::unknown_behaviour);
}

}  // namespace rocelab
