#include "probes/receiver_link.hpp"

#include <fmt/core.h>

#include "probes/experiments.hpp"

namespace rocelab {

ReceiverLink::ReceiverLink(Rig& rig)
    : rig_(rig),
      port_(rig.port(0)),
      session_(rig, {.role = Role::receiver}),
      trace_(rig, 0),
      next_(session_.qps().front().first_psn) {
  session_.job().go(Time());
  // A QP's first packet meets cold caches, so it is never a sample.
  send();
  await_ack();
}

Train ReceiverLink::train(Psn first, std::uint32_t packets) const {
  Train train = session_.train(session_.qps().front(), port_.earliest(2));
  train.first_psn = first;
  train.messages = packets;
  return train;
}

Seen ReceiverLink::play(const Train& train, Duration span) {
  trace_.clear();
  rig_.forget_lag();
  const TrainId id = port_.start(train);
  const Psn last = train.first_psn + (train.messages - 1);
  const std::optional<Seen> sent = trace_.await(
      Direction::sent, [&](const Packet& packet) { return packet.psn == last; },
      span + longest_answer);
  port_.stop(id, port_.clock().now());
  if (!sent) throw Unmeasurable("the tester could not send its packets");
  return *sent;
}

Seen ReceiverLink::send(std::uint32_t skip) { return play(train(next_ + skip, 1), {}); }

Seen ReceiverLink::send_unanswered() {
  Train quiet = train(next_, 1);
  quiet.ack_last = false;
  next_ = next_ + 1;
  return play(quiet, {});
}

Seen ReceiverLink::await_ack() {
  const std::optional<Seen> ack = trace_.await(
      Direction::received,
      [&](const Packet& packet) { return packet.is_ack() && packet.psn == next_; }, longest_answer);
  if (!ack) {
    throw Unmeasurable(session_.job().failure().value_or(
        fmt::format("the receiver did not acknowledge PSN {}", next_.value())));
  }
  next_ = next_ + 1;
  return *ack;
}

void ReceiverLink::stream(std::uint32_t packets, Duration gap) {
  Train paced = train(next_, packets);
  paced.pace = gap;
  const Rate rate = TrainShape(paced, port_.connection(paced.connection), port_.rate()).mean_rate();
  if (const std::optional<Rate> most = rig_.network().max_rate; most && rate > *most) {
    throw Unmeasurable(fmt::format("it takes a stream of {}, and tester.max_rate is {}",
                                   to_text(rate), to_text(*most)));
  }
  next_ = play(paced, packets * gap).packet.psn;
  await_ack();
}

void ReceiverLink::mark_all() {
  port_.add_rule({.qp = session_.qps().front().local, .repeats = true, .action = Action::mark});
}

Duration ReceiverLink::packet_time() const {
  const Train one = train(next_, 1);
  const TrainShape shape(one, port_.connection(one.connection), port_.rate());
  return port_.rate().time_of(shape.wire_bytes(0));
}

}  // namespace rocelab
