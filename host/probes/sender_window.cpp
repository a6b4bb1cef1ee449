#include <fmt/core.h>

#include "connect/session.hpp"
#include "probes/experiments.hpp"
#include "probes/trace.hpp"

namespace rocelab {
namespace {

constexpr std::uint32_t posted = 128;

/// Acknowledges nothing, and counts a fresh QP's messages until it falls silent. Only the first
/// window counts, because perftest refills its queue in batches.
Measurement count_window(Rig& sender) {
  const Duration silence = sender.live() ? Duration(100ms) : Duration(1ms);
  const Session session(sender, {.role = Role::sender,
                                 .messages = std::uint64_t{2} * posted,
                                 .depth = posted,
                                 .timeout_code = no_timeout_code});
  const Psn first = session.qps().front().first_psn;
  const Trace trace(sender, 0);
  const std::vector<Seen>& received = trace.all(Direction::received);
  sender.loop().run_until(sender.port(0).earliest(0));
  session.job().go(Time());

  std::int32_t count = 0;
  std::size_t next = 0;
  std::size_t newest = 0;
  const auto one_more = [&] {
    while (next < received.size() && received[next].packet.psn.distance_from(first) < count) ++next;
    return next < received.size();
  };
  while (sender.await(one_more, count == 0 ? longest_answer : silence)) {
    newest = next;
    count = received[newest].packet.psn.distance_from(first) + 1;
  }
  if (count == 0) throw Wedged(session.job().failure().value_or("the sender sent nothing"));
  return Measurement::exactly(Count{count},
                              {evidence_of(received.front()), evidence_of(received[newest])});
}

}  // namespace

Fingerprint measure_messages_in_flight(Rig& sender) {
  constexpr Trait trait = Trait::sender_messages_in_flight;
  const Measurement first = count_window(sender);
  const Measurement second = count_window(sender);
  if (first.value == second.value) return {{trait, first}};
  throw Unmeasurable(
      fmt::format("it left {} messages unacknowledged, and then {}",
                  to_text(trait, first.interval.low), to_text(trait, second.interval.low)),
      Absence::unknown_behaviour);
}

}  // namespace rocelab
