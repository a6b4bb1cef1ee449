#include "probes/path.hpp"

#include <algorithm>

#include "connect/session.hpp"
#include "probes/experiments.hpp"
#include "probes/trace.hpp"

namespace rocelab {
namespace {

constexpr std::uint32_t trips = 128;
/// No shorter than the frames that experiments time, which a switch stores before it forwards.
constexpr Bytes probe_message{256};

/// Lets one small WRITE at a time pass, either way, and times each turn at the device.
std::vector<Duration> round_trips(Rig& rig, Role device) {
  Port& port = rig.port(0);
  const Session session(rig, {.role = device,
                              .messages = trips + 1,
                              .message_size = probe_message,
                              .depth = 1,
                              .timeout_code = no_timeout_code});
  const Session::Qp& qp = session.qps().front();
  const bool sends = device == Role::sender;
  Connection answering = port.connection(qp.local);
  answering.acknowledge = sends;
  port.connect(qp.local, answering);
  rig.loop().run_until(port.earliest(0));
  Trace trace(rig, 0);  // NOLINT(misc-const-correctness): its own listener fills it
  session.job().go(Time());
  std::optional<TrainId> train;
  if (!sends) {
    Train writes = session.train(qp, port.earliest(2));
    writes.depth = 1;
    train = port.start(writes);
  }

  const std::vector<Seen>& answers = trace.all(Direction::received);
  const std::vector<Seen>& stimuli = trace.all(Direction::sent);
  const bool done = rig.await([&] { return std::min(answers.size(), stimuli.size()) > trips; },
                              10 * longest_answer);
  if (train) port.stop(*train, port.clock().now());
  if (!done) {
    throw Unmeasurable(session.job().failure().value_or(
        "the device stopped answering, or the switch on the way lost a frame"));
  }
  std::vector<Duration> times;
  for (const Seen& answer : answers) {
    const auto after = std::ranges::upper_bound(stimuli, answer.first_bit, {}, &Seen::last_bit);
    if (after != stimuli.begin() && !answer.packet.is_cnp())
      times.push_back(answer.first_bit - std::prev(after)->last_bit);
  }
  return times;
}

}  // namespace

Lag measure_path(Rig& rig, Role device) {
  const auto [least, most] = std::ranges::minmax(round_trips(rig, device));
  return {.sending = most - least,
          .receiving = most - least,
          .path = std::max(least - 2 * rig.cable_delay(), Duration())};
}

}  // namespace rocelab
