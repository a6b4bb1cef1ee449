#include "probes/receiver_link.hpp"

#include <fmt/core.h>

#include "probes/experiments.hpp"

namespace rocelab {
namespace {

constexpr Bytes small{8};

}  // namespace

ReceiverLink::ReceiverLink(Rig& rig, const Workload& workload,
                           const std::vector<std::size_t>& addresses)
    : rig_(rig),
      port_(rig.port(0)),
      session_(rig, workload, addresses),
      trace_(rig, 0),
      answers_(port_.listen([this](const Record& record) { hear(record); })) {
  Reflexes reflexes = port_.reflexes();
  reflexes.pausable = all_priorities;
  port_.arm(reflexes);
  for (const Session::Qp& qp : session_.qps()) {
    qps_.push_back({.next = qp.first_psn, .confirmed = qp.first_psn});
    if (!rig.network().in_place) continue;
    Connection unmarkable = port_.connection(qp.local);
    unmarkable.traffic_class &= static_cast<std::uint8_t>(~ecn::congested);
    port_.connect(qp.local, unmarkable);
  }
  session_.job().go(Time());
}

void ReceiverLink::hear(const Record& record) {
  if (!record.received() || !record.connection || !record.packet) return;
  const Packet& answer = *record.packet;
  if (!answer.is_ack() && !answer.is_sequence_nak()) return;
  for (std::size_t index = 0; index < qps_.size(); ++index) {
    if (number(index) != *record.connection) continue;
    Qp& qp = qps_[index];
    // ACKs and NAKs have delays of their own, so either may come after newer news.
    const Psn expected = answer.psn + (answer.is_ack() ? 1 : 0);
    if (expected.distance_from(qp.confirmed) < (answer.is_ack() ? 1 : 0)) return;
    qp.confirmed = expected;
    qp.in_gap = !answer.is_ack();
  }
}

Rate ReceiverLink::top_rate() const {
  return std::min(port_.rate(), rig_.network().max_rate.value_or(port_.rate()));
}

void ReceiverLink::rest(Duration span) {
  rig_.loop().run_for(span);
  trace_.clear();
  rig_.forget_lag();
}

Train ReceiverLink::writes(std::size_t qp, std::uint32_t packets) const {
  Train train = session_.train(session_.qps()[qp], port_.earliest(8));
  train.first_psn = next(qp);
  train.messages = packets;
  train.message_size = small;
  if (top_rate() < port_.rate()) train.pace = top_rate();
  return train;
}

Train ReceiverLink::new_writes(std::size_t qp, std::uint32_t packets) {
  Train train = writes(qp, packets);
  qps_[qp].next = next(qp) + packets;
  return train;
}

Packet ReceiverLink::new_packet(std::size_t qp, std::uint64_t offset) {
  const QpKey& peer = session_.qps()[qp].peer;
  return {.opcode = Opcode::write_only,
          .destination_qp = peer.qp,
          .psn = std::exchange(qps_[qp].next, next(qp) + 1),
          .traffic_class = connection(qp).traffic_class,
          .reth = {peer.address + offset, peer.rkey, small.count},
          .payload_bytes = small.count};
}

TrainShape ReceiverLink::shape_of(const Train& train) const {
  return {train, port_.connection(train.connection), port_.rate()};
}

Seen ReceiverLink::play(const std::vector<Train>& trains) {
  Rate together;
  Duration span{};
  for (const Train& train : trains) {
    const TrainShape shape = shape_of(train);
    span += from_fine(shape.gap_after(0) * shape.packets());
    if (std::holds_alternative<Duration>(train.pace))
      together.bits_per_second += shape.mean_rate().bits_per_second;
  }
  if (together > top_rate()) {
    throw OutOfReach(fmt::format("it takes a stream of {}, and the tester may send {}",
                                 to_text(together), to_text(top_rate())));
  }

  std::vector<TrainId> running;
  running.reserve(trains.size());
  const std::vector<Seen>& sent = trace_.all(Direction::sent);
  std::size_t wanted = sent.size();
  for (const Train& train : trains) {
    running.push_back(port_.start(train));
    wanted += train.messages;
  }
  // A slow receiver's pauses may stretch the trains without limit, so long as they move.
  for (std::size_t before = wanted; sent.size() < wanted && sent.size() != before;) {
    before = sent.size();
    rig_.await([&] { return sent.size() >= wanted; }, span + longest_answer);
  }
  for (const TrainId id : running) port_.stop(id, port_.clock().now());
  if (sent.size() >= wanted) return sent.back();
  const std::string why = fmt::format("the tester was kept paused for {}", to_text(longest_answer));
  if (rig_.network().in_place) throw OutOfReach(why + " by the switch on the way");
  throw Wedged(why);
}

std::optional<Seen> ReceiverLink::await_ack(std::size_t qp) {
  const Qp& state = qps_[qp];
  const bool was_in_gap = state.in_gap;
  const Psn lacked = state.confirmed;
  const auto answered = [&] {
    return state.confirmed == state.next ||
           (state.in_gap && (!was_in_gap || state.confirmed != lacked));
  };
  // A receiver that has fallen behind is waited for while it makes progress.
  for (Psn before = state.confirmed; !rig_.await(answered, longest_answer);) {
    if (std::exchange(before, state.confirmed) == state.confirmed) return {};
  }
  const std::vector<Seen>& received = trace_.all(Direction::received);
  const auto ack = std::ranges::find_if(received, [&](const Seen& seen) {
    return seen.connection == number(qp) && seen.packet.is_ack() &&
           seen.packet.psn + 1 == state.next;
  });
  return ack == received.end() ? std::nullopt : std::optional(*ack);
}

void ReceiverLink::catch_up(std::size_t qp) {
  // Few enough for any receiver's buffer.
  constexpr std::int32_t most_at_once = 256;
  Qp& state = qps_[qp];
  for (int silences = 0; silences < 4;) {
    if (state.in_gap) state.next = state.confirmed;
    const Psn before = state.confirmed;
    const std::int32_t doubtful = std::max(state.next.distance_from(before), 0);
    Train train = writes(qp, static_cast<std::uint32_t>(std::min(doubtful, most_at_once) + 1));
    train.first_psn = state.next - static_cast<std::uint32_t>(train.messages - 1);
    state.next = state.next + 1;
    play({train});
    if (await_ack(qp)) return;
    silences += state.confirmed == before ? 1 : 0;
  }
  throw Wedged(session_.job().failure().value_or(
      fmt::format("the receiver did not acknowledge PSN {}", state.confirmed.value())));
}

void ReceiverLink::warm_up() {
  for (std::size_t qp = 0; qp < qps_.size(); ++qp) catch_up(qp);
}

void ReceiverLink::give_up_on_loss() const {
  if (rig_.network().in_place) throw OutOfReach("the switch on the way loses too many frames");
  throw Unmeasurable("the receiver lost packets that it had no cause to lose");
}

}  // namespace rocelab
