#include <set>

#include <fmt/core.h>

#include "connect/session.hpp"
#include "probes/experiments.hpp"
#include "probes/trace.hpp"

namespace rocelab {

/// Withholds ACKs until the sender falls silent, and counts its messages. It then acknowledges
/// them, and counts twice more.
Fingerprint measure_messages_in_flight(Rig& sender) {
  constexpr std::uint32_t depth = 128;
  constexpr std::size_t rounds = 3;
  // A hundred times what a software stack on a busy machine leaves between messages.
  const Duration silence = sender.live() ? Duration(100ms) : Duration(1ms);
  Port& port = sender.port(0);
  const Session session(sender, {.role = Role::sender,
                                 .messages = std::uint64_t{2} * rounds * depth,
                                 .depth = depth,
                                 .timeout_code = no_timeout_code});
  const Session::Qp& qp = session.qps().front();
  Trace trace(sender, 0);
  const std::vector<Seen>& received = trace.all(Direction::received);
  sender.loop().run_until(port.earliest(0));
  session.job().go(Time());

  Psn first = qp.first_psn;
  std::set<std::int32_t> counts;
  std::vector<Evidence> evidence;
  for (std::size_t round = 0; round < rounds; ++round) {
    if (!trace.await(
            Direction::received, [&](const Packet& packet) { return packet.psn == first; },
            longest_answer))
      throw Wedged(session.job().failure().value_or("the sender stopped sending"));
    std::int32_t count = 0;
    std::size_t taken = 0;
    for (std::int32_t before = -1; std::exchange(before, count) != count;) {
      sender.await([] { return false; }, silence);
      for (; taken < received.size(); ++taken) {
        if (received[taken].packet.psn.distance_from(first) < count) continue;
        count = received[taken].packet.psn.distance_from(first) + 1;
        evidence = {evidence_of(received.front()), evidence_of(received[taken])};
      }
    }
    counts.insert(count);
    first = first + static_cast<std::uint64_t>(count);
    trace.clear();
    session.acknowledge(qp, first - 1, port.earliest(2));
  }
  if (counts.size() > 1) {
    throw Unmeasurable(fmt::format("it left from {} to {} messages unacknowledged", *counts.begin(),
                                   *counts.rbegin()),
                       Absence::unknown_behaviour);
  }
  return {
      {Trait::sender_messages_in_flight, Measurement::exactly(Count{*counts.begin()}, evidence)}};
}

}  // namespace rocelab
