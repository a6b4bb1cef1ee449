#include "port/soft/train_set.hpp"

namespace rocelab {

bool TrainSet::is_running(TrainId id) const {
  return slots_[id.slot].serial == id.serial && !slots_[id.slot].stopped;
}

void TrainSet::enqueue(std::uint32_t slot) {
  const State& state = slots_[slot];
  if (!state.stopped && !state.stalled() && state.index < state.shape.packets()) {
    // Trains that take turns go from the front to the back.
    std::set<Entry>& due = due_[state.priority];
    due.emplace_hint(due.end(), state.due(), slot);
  }
}

TrainSet::State& TrainSet::dequeue(std::uint32_t slot) {
  State& state = slots_[slot];
  std::set<Entry>& due = due_[state.priority];
  if (!due.empty() && due.begin()->second == slot) {
    due.erase(due.begin());
  } else {
    due.erase({state.due(), slot});
  }
  return state;
}

void TrainSet::start(TrainId id, const Train& train, const TrainShape& shape,
                     const Connection& connection) {
  State state{.serial = id.serial,
              .train = train,
              .shape = shape,
              .peer_qp = connection.peer_qp,
              .traffic_class = connection.traffic_class,
              .priority = connection.priority(),
              .next = to_fine(train.start.time_since_epoch()),
              .limit = train.first_psn + shape.window().value_or(0)};
  if (!train.payload.empty())
    state.message = std::make_shared<Frame>(std::move(state.train.payload));
  if (id.slot == slots_.size()) {
    slots_.push_back(std::move(state));
  } else {
    dequeue(id.slot) = std::move(state);
  }
  enqueue(id.slot);
}

void TrainSet::apply(const TrainChange& change) {
  if (!is_running(change.train)) return;
  State& state = dequeue(change.train.slot);
  switch (change.kind) {
    case TrainChange::Kind::rewind: state.index = change.packet; break;
    case TrainChange::Kind::stop: state.stopped = true; break;
    case TrainChange::Kind::pace:
      state.shape.set_pace(change.pace);
      state.next = std::min(state.next, to_fine(change.latest.time_since_epoch()));
  }
  state.not_before(change.at);
  enqueue(change.train.slot);
}

void TrainSet::acknowledge(TrainId id, Psn next, Time now) {
  if (!is_running(id)) return;
  const std::optional<std::uint32_t> window = slots_[id.slot].shape.window();
  if (!window) return;
  const std::int32_t move = (next + *window).distance_from(slots_[id.slot].limit);
  if (move <= 0 || (move > 1 && needs_response(slots_[id.slot].train.verb))) return;
  State& state = dequeue(id.slot);
  if (state.stalled()) state.not_before(now);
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

TrainSet::Entry TrainSet::first(const Pauses& pauses) const {
  Entry best{end_of_time, 0};
  for (Priority priority = 0; priority < priority_count; ++priority) {
    if (due_[priority].empty()) continue;
    const auto [due, slot] = *due_[priority].begin();
    best = std::min(best, {std::max(due, pauses.end_of(priority)), slot});
  }
  return best;
}

Departure TrainSet::take(Time now, const Pauses& pauses) {
  const auto [due, slot] = first(pauses);
  State& state = dequeue(slot);
  state.not_before(due);
  const Train& train = state.train;
  const std::uint32_t packets = state.shape.packets_per_message();
  const auto position = static_cast<std::uint32_t>(state.index % packets);

  Departure departure{.at = due,
                      .connection = train.connection,
                      .packet = state.shape.packet(train, position),
                      .message = state.message,
                      .offset = std::size_t{position} * state.shape.payload_bytes(0)};
  Packet& packet = departure.packet;
  packet.destination_qp = state.peer_qp;
  packet.psn = state.psn();
  packet.traffic_class = state.traffic_class;
  const bool last = train.verb == Verb::read || position + 1 == packets;
  packet.ack_request =
      (train.ack_last && last) || (train.ack_every && packet.psn.value() % *train.ack_every == 0);

  state.index += train.verb == Verb::read ? packets - position : 1;
  state.next += state.shape.gap_after(position);
  if (!state.shape.paced()) state.not_before(now);
  enqueue(slot);
  return departure;
}

}  // namespace rocelab
