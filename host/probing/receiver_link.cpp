#include "probing/receiver_link.hpp"

#include <fmt/core.h>

#include "probing/experiment.hpp"

namespace rocelab {
namespace {

// An empty WRITE is legal, but hangs some stacks.
constexpr Bytes small_write_size{8};

}  // namespace

ReceiverLink::ReceiverLink(Rig& rig, const Workload& workload,
                           const std::vector<std::size_t>& addresses)
    : rig_(rig),
      port_(rig.port(0)),
      session_(rig, workload, addresses),
      trace_(rig, 0),
      records_(port_.listen([this](const Record& record) { on_record(record); })) {
  Reflexes reflexes = port_.reflexes();
  reflexes.pausable = all_priorities;
  port_.arm(reflexes);
  for (const Session::Qp& qp : session_.qps()) {
    qps_.push_back({.next = qp.first_psn, .confirmed = qp.first_psn});
    if (rig.capabilities().direct_cable) continue;
    Connection unmarkable = port_.connection(qp.local);
    // Clears both ECN bits.
    unmarkable.traffic_class &= static_cast<std::uint8_t>(~ecn::congested);
    port_.connect(qp.local, unmarkable);
  }
  session_.job().go(Time());
}

void ReceiverLink::on_record(const Record& record) {
  if (!record.received() || !record.connection || !record.packet) return;
  const Packet& answer = *record.packet;
  has_failed_ = has_failed_ || (answer.kind() == PacketKind::nak && answer.aeth.is_fatal());
  if (!answer.is_ack() && !answer.is_sequence_nak()) return;
  for (std::size_t index = 0; index < qps_.size(); ++index) {
    if (qpn(index) != *record.connection) continue;
    Qp& qp = qps_[index];
    // An ACK names the last PSN received, and a NAK the first one missing. They have different
    // delays and can arrive out of order, so ignore an ACK that confirms nothing new, and a NAK for
    // a PSN that is already confirmed.
    const Psn expected = answer.psn + (answer.is_ack() ? 1 : 0);
    if (expected.distance_from(qp.confirmed) < (answer.is_ack() ? 1 : 0)) return;
    qp.confirmed = expected;
    qp.in_gap = !answer.is_ack();
    // The receiver may accept a packet that the experiment expected it to refuse.
    if (expected.distance_from(qp.next) > 0) qp.next = expected;
  }
}

Rate ReceiverLink::max_send_rate() const {
  return std::min(port_.rate(), rig_.capabilities().max_rate.value_or(port_.rate()));
}

void ReceiverLink::wait(Duration span) {
  rig_.loop().run_for(span + Duration(random_.between(0, span.count() / 2)));
}

void ReceiverLink::idle(Duration span) {
  wait(span);
  trace_.clear();
  rig_.forget_lag();
}

Train ReceiverLink::writes(std::size_t qp, std::uint32_t packets) const {
  Train train = session_.train(session_.qps()[qp], port_.earliest(/*commands=*/8));
  train.first_psn = next_psn(qp);
  train.messages = packets;
  train.message_size = small_write_size;
  if (max_send_rate() < port_.rate()) train.pace = max_send_rate();
  return train;
}

Train ReceiverLink::new_writes(std::size_t qp, std::uint32_t packets) {
  Train train = writes(qp, packets);
  qps_[qp].next = next_psn(qp) + packets;
  return train;
}

Packet ReceiverLink::new_packet(std::size_t qp, std::uint64_t offset) {
  const QpKey& peer = session_.qps()[qp].peer;
  return {.opcode = Opcode::write_only,
          .destination_qp = peer.qp,
          .psn = std::exchange(qps_[qp].next, next_psn(qp) + 1),
          .traffic_class = connection(qp).traffic_class,
          .reth = {peer.address + offset, peer.rkey, small_write_size.count},
          .payload_bytes = small_write_size.count};
}

TrainShape ReceiverLink::shape_of(const Train& train) const {
  return {train, port_.connection(train.connection), port_.rate()};
}

Duration ReceiverLink::shortest_gap() const {
  // The added picosecond makes up for rounding.
  return max_send_rate().time_of(shape_of(writes()).wire_bytes(/*position=*/0)) + Duration(1);
}

Duration ReceiverLink::light_load_gap() const {
  return std::max<Duration>(2us, 2 * shortest_gap());
}

TracedPacket ReceiverLink::send(const std::vector<Train>& trains) {
  Rate total_rate;
  Duration span{};
  for (const Train& train : trains) {
    const TrainShape shape = shape_of(train);
    span += from_fine(shape.gap_after(/*position=*/0) * shape.packets());
    if (std::holds_alternative<Duration>(train.pace))
      total_rate.bits_per_second += shape.mean_rate().bits_per_second;
  }
  if (total_rate > max_send_rate()) {
    throw OutOfReach(
        fmt::format("the experiment needs a rate of {}, and the tester may send only {}",
                    to_text(total_rate), to_text(max_send_rate())));
  }

  std::vector<TrainId> train_ids;
  train_ids.reserve(trains.size());
  const std::vector<TracedPacket>& sent = trace_.all(Direction::sent);
  std::size_t wanted = sent.size();
  for (const Train& train : trains) {
    train_ids.push_back(port_.start(train));
    wanted += train.messages;
  }
  // A slow receiver may pause the trains for any total time, as long as they keep making progress.
  for (std::size_t last_count = wanted; sent.size() < wanted && sent.size() != last_count;) {
    last_count = sent.size();
    rig_.await([&] { return sent.size() >= wanted; }, span + answer_timeout);
  }
  for (const TrainId id : train_ids) port_.stop(id, port_.clock().now());
  if (sent.size() >= wanted) return sent.back();
  const std::string why = fmt::format("the tester was kept paused for {}", to_text(answer_timeout));
  if (!rig_.capabilities().direct_cable) throw OutOfReach(why + " by a switch in between");
  throw Wedged(why);
}

std::optional<TracedPacket> ReceiverLink::await_ack(std::size_t qp) {
  const Qp& state = qps_[qp];
  const bool was_in_gap = state.in_gap;
  const Psn old_confirmed = state.confirmed;
  // The newest packet is acknowledged, or a NAK has reported a new gap.
  const auto answered = [&] {
    return state.confirmed == state.next ||
           (state.in_gap && (!was_in_gap || state.confirmed != old_confirmed));
  };
  // Keep waiting for a receiver that has fallen behind, as long as it makes progress.
  for (Psn last_confirmed = state.confirmed; !rig_.await(answered, answer_timeout);) {
    if (std::exchange(last_confirmed, state.confirmed) == state.confirmed) return {};
  }
  const std::vector<TracedPacket>& received = trace_.all(Direction::received);
  const auto ack = std::ranges::find_if(received, [&](const TracedPacket& traced) {
    return traced.connection == qpn(qp) && traced.packet.is_ack() &&
           traced.packet.psn + 1 == state.next;
  });
  return ack == received.end() ? std::nullopt : std::optional(*ack);
}

// Unacknowledged packets have usually arrived, and only asked for no ACK. So the first attempt
// repeats just the newest few. After a NAK it goes back to the first unacknowledged packet, and
// also after silence, since some receivers never NAK a gap.
void ReceiverLink::recover_losses(std::size_t qp) {
  constexpr std::int32_t newest_packets = 4;
  constexpr int max_timeouts = 5;
  // A receiver that drops every so many packets confirms only a few in each round.
  constexpr std::uint64_t max_retransmissions = 200'000;
  std::uint64_t retransmissions = 0;
  Qp& state = qps_[qp];
  bool go_back = state.in_gap;
  for (int timeouts = 0; timeouts < max_timeouts && !has_failed_; go_back = true) {
    const Psn old_confirmed = state.confirmed;
    const std::int32_t unacked = state.next.distance_from(old_confirmed);
    const auto repeated =
        static_cast<std::uint32_t>(go_back ? unacked : std::min(unacked, newest_packets));
    retransmissions += repeated;
    if (retransmissions > max_retransmissions) give_up_on_loss();
    Train train = writes(qp, repeated + 1);
    train.first_psn = state.next - repeated;
    train.pace = light_load_gap();
    state.next = state.next + 1;
    send({train});
    if (await_ack(qp)) return;
    timeouts += state.confirmed == old_confirmed ? 1 : 0;
  }
  throw Wedged(session_.job().failure().value_or(
      fmt::format("the receiver did not acknowledge PSN {}", state.confirmed.value())));
}

void ReceiverLink::warm_up() {
  for (std::size_t qp = 0; qp < qps_.size(); ++qp) recover_losses(qp);
}

void ReceiverLink::give_up_on_loss() const {
  if (!rig_.capabilities().direct_cable)
    throw OutOfReach("a switch between the tester and the receiver drops too many frames");
  throw Unmeasurable("the receiver dropped valid packets at a light load");
}

}  // namespace rocelab
