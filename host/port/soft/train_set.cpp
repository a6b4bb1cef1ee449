#include "port/soft/train_set.hpp"

namespace rocelab {

bool TrainSet::is_running(TrainId id) const {
  return slots_[id.slot].serial == id.serial && !slots_[id.slot].stopped;
}

void TrainSet::enqueue(std::uint32_t slot) {
  const State& state = slots_[slot];
  if (!state.stopped && !state.stalled() && state.index < state.shape.packets()) {
    due_.emplace(state.due(), slot);
  }
}

TrainSet::State& TrainSet::dequeue(std::uint32_t slot) {
  due_.erase({slots_[slot].due(), slot});
  return slots_[slot];
}

void TrainSet::start(TrainId id, const Train& train, const TrainShape& shape,
                     const Connection& connection) {
  const State state{.serial = id.serial,
                    .train = train,
                    .shape = shape,
                    .peer_qp = connection.peer_qp,
                    .traffic_class = connection.traffic_class,
                    .next = to_fine(train.start.time_since_epoch()),
                    .limit = train.first_psn + shape.window().value_or(0)};
  if (id.slot == slots_.size()) {
    slots_.push_back(state);
  } else {
    dequeue(id.slot) = state;
  }
  enqueue(id.slot);
}

void TrainSet::apply(const TrainChange& change) {
  if (!is_running(change.train)) return;
  State& state = dequeue(change.train.slot);
  state.stopped = !change.resume_at_packet;
  state.index = change.resume_at_packet.value_or(0);
  state.not_before(change.at);
  enqueue(change.train.slot);
}

void TrainSet::acknowledge(TrainId id, Psn next, Time resume) {
  if (!is_running(id)) return;
  const std::optional<std::uint32_t> window = slots_[id.slot].shape.window();
  if (!window || (next + *window).distance_from(slots_[id.slot].limit) <= 0) return;
  State& state = dequeue(id.slot);
  if (state.stalled()) state.not_before(resume);
  state.limit = next + *window;
  enqueue(id.slot);
}

std::optional<std::uint64_t> TrainSet::rewind_point(TrainId id, Psn psn, Recovery recovery) const {
  const State& state = slots_[id.slot];
  const std::int32_t back = state.psn().distance_from(psn);
  if (!is_running(id) || !state.train.rewind_on_nak || back < 0 ||
      static_cast<std::uint64_t>(back) > state.index) {
    return {};
  }
  const std::uint64_t packet = state.index - static_cast<std::uint64_t>(back);
  if (recovery == Recovery::go_back_n) return packet;
  return packet - packet % state.shape.packets_per_message();
}

Departure TrainSet::take(Time now) {
  const std::uint32_t slot = due_.begin()->second;
  State& state = dequeue(slot);
  const Train& train = state.train;
  const auto position = static_cast<std::uint32_t>(state.index % state.shape.packets_per_message());

  Packet packet{.opcode = state.shape.opcode(position),
                .destination_qp = state.peer_qp,
                .psn = state.psn(),
                .traffic_class = state.traffic_class,
                .payload_bytes = state.shape.payload_bytes(position)};
  packet.ack_request = (train.ack_last && info(packet.opcode).ends_message) ||
                       (train.ack_every && packet.psn.value() % *train.ack_every == 0);
  if (info(packet.opcode).reth) {
    packet.reth = {train.address, train.rkey, static_cast<std::uint32_t>(train.message_size.count)};
  }
  const Departure departure{state.due(), train.connection, packet};

  ++state.index;
  state.next += state.shape.gap_after(position);
  if (std::holds_alternative<LineRate>(train.pace)) state.not_before(now);
  enqueue(slot);
  return departure;
}

}  // namespace rocelab
