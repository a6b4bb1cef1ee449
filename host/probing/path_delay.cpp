#include "probing/path_delay.hpp"

#include <algorithm>

#include "probing/experiment.hpp"
#include "probing/receiver_link.hpp"
#include "probing/trace.hpp"
#include "testbed/session.hpp"

namespace rocelab {
namespace {

constexpr std::uint32_t round_trip_count = 128;
/// This message is at least as long as the frames that experiments time, because a
/// store-and-forward switch delays a longer frame more.
constexpr Bytes probe_message{256};

/// Exchanges small WRITEs and ACKs with the DUT, one at a time. Returns the time from each of the
/// tester's packets to the DUT's next packet.
std::vector<Duration> round_trips(Rig& rig, Role device) {
  Port& port = rig.port(0);
  const Session session(rig, {.role = device,
                              .messages = round_trip_count + 1,
                              .message_size = probe_message,
                              .depth = 1,
                              .timeout_code = no_timeout_code});
  const Session::Qp& qp = session.qps().front();
  const bool device_sends = device == Role::sender;
  Connection connection = port.connection(qp.local);
  connection.acknowledge = device_sends;
  port.connect(qp.local, connection);
  rig.loop().run_until(port.earliest(/*commands=*/0));
  Trace trace(rig, 0);  // NOLINT(misc-const-correctness): its own listener fills it
  session.job().go(Time());
  std::optional<TrainId> train;
  if (!device_sends) {
    Train writes = session.train(qp, port.earliest(/*commands=*/2));
    writes.depth = 1;
    train = port.start(writes);
  }

  const std::vector<TracedPacket>& answers = trace.all(Direction::received);
  const std::vector<TracedPacket>& stimuli = trace.all(Direction::sent);
  const bool done =
      rig.await([&] { return std::min(answers.size(), stimuli.size()) > round_trip_count; },
                10 * answer_timeout);
  if (train) port.stop(*train, port.clock().now());
  if (!done) {
    throw Unmeasurable(session.job().failure().value_or(
        "the device stopped responding, or a switch in between dropped a frame"));
  }
  std::vector<Duration> times;
  for (const TracedPacket& answer : answers) {
    const auto next_stimulus =
        std::ranges::upper_bound(stimuli, answer.first_bit, {}, &TracedPacket::last_bit);
    if (next_stimulus != stimuli.begin() && !answer.packet.is_cnp())
      times.push_back(answer.first_bit - std::prev(next_stimulus)->last_bit);
  }
  return times;
}

/// Returns the quickest round trip to a receiver's NAK or CNP, if any is quicker than `limit`.
Duration quickest_other_answer(Rig& rig, Duration limit) {
  constexpr int trials = 16;
  ReceiverLink link(rig, {});
  link.warm_up();
  const auto time_answer = [&](const PacketTest& is_answer) {
    // No answer to an earlier packet may be mistaken for a quick one.
    link.idle(2 * ReceiverLink::idle_time);
    const TracedPacket stimulus = link.send({link.new_writes()});
    if (const auto answer = link.trace().await(Direction::received, is_answer, limit))
      limit = std::min(limit, answer->first_bit - stimulus.last_bit);
  };
  for (int trial = 0; trial < trials; ++trial) {
    link.skip_psn();
    time_answer(&Packet::is_sequence_nak);
    link.recover_losses();
  }
  link.mark_all();
  for (int trial = 0; trial < trials; ++trial) time_answer(&Packet::is_cnp);
  rig.port(0).clear_rules();
  link.idle(2 * ReceiverLink::idle_time);
  return limit;
}

}  // namespace

Lag measure_path(Rig& rig, Role device) {
  const auto [fastest, slowest] = std::ranges::minmax(round_trips(rig, device));
  // An ACK that comes sooner than this bounds the path well enough. Through an operating system no
  // answer is much quicker than another.
  constexpr Duration prompt_ack = 10us;
  const bool tries_others = device == Role::receiver && rig.capabilities().precise_timestamps &&
                            fastest - 2 * rig.cable_delay() > prompt_ack;
  const Duration quickest = tries_others ? quickest_other_answer(rig, fastest) : fastest;
  return {.sending = slowest - fastest,
          .receiving = slowest - fastest,
          .path = std::max(quickest - 2 * rig.cable_delay(), Duration())};
}

}  // namespace rocelab
