#include "port/soft/train_set.hpp"

#include <bit>

#include "wire/ethernet.hpp"

namespace rocelab {
namespace {

template <typename Item>
void put(std::vector<Item>& items, std::size_t index, std::type_identity_t<Item>&& item) {
  if (index == items.size()) {
    items.push_back(std::move(item));
  } else {
    items[index] = std::move(item);
  }
}

}  // namespace

TrainSet::TrainSet(Rate rate, std::pmr::memory_resource* memory) : rate_(rate) {
  due_.reserve(priority_count);
  while (due_.size() < priority_count) due_.emplace_back(memory);
}

bool TrainSet::is_running(TrainId id) const {
  return terms_[id.slot].serial == id.serial && !cursors_[id.slot].stopped;
}

void TrainSet::enqueue(std::uint32_t slot) {
  const Cursor& cursor = cursors_[slot];
  if (cursor.waits()) due_[cursor.priority].add({cursor.due(), slot});
}

TrainSet::Cursor& TrainSet::dequeue(std::uint32_t slot) {
  Cursor& cursor = cursors_[slot];
  if (cursor.waits()) due_[cursor.priority].erase({cursor.due(), slot});
  return cursor;
}

void TrainSet::set_pace(std::uint32_t slot) {
  Cursor& cursor = cursors_[slot];
  const TrainShape& shape = terms_[slot].shape;
  cursor.paced = shape.paced();
  cursor.gaps[head] = shape.gap_after(0);
  if (cursor.last_position == 0) return;
  cursor.gaps[middle] = shape.gap_after(1);
  cursor.gaps[tail] = shape.gap_after(cursor.last_position);
}

void TrainSet::start(command::Start start, const Connection& connection) {
  auto& [id, train, shape, stencils] = start;
  if (id.slot < cursors_.size()) dequeue(id.slot);
  put(cursors_, id.slot,
      {.next = to_fine(train.start.time_since_epoch()),
       .left = shape.packets(),
       .last_position = shape.packets_per_message() - 1,
       .psn = train.first_psn,
       .limit = train.first_psn + shape.window().value_or(0),
       .ack_mask = train.ack_every ? *train.ack_every - 1 : 1U << 31,
       .connection = train.connection,
       .ack_last = train.ack_last,
       .printed = !stencils.empty(),
       .windowed = shape.window().has_value(),
       .by_message = train.depth.has_value(),
       .priority = connection.priority()});
  for (std::size_t index = 0; index < stencils.size(); ++index) {
    const Place place = std::array{head, middle, tail}[index];
    stencils_[place].resize(cursors_.size());
    stencils_[place][id.slot] = stencils[index];
    cursors_[id.slot].wire_picoseconds[place] = static_cast<std::uint32_t>(
        rate_.time_of(ethernet::wire_bytes(stencils[index].length())).count());
  }
  auto message =
      train.payload.empty() ? nullptr : std::make_shared<Frame>(std::move(train.payload));
  put(terms_, id.slot,
      {id.serial, std::move(train), shape, std::move(message), connection.peer_qp,
       connection.traffic_class});
  priorities_ |= only(connection.priority());
  set_pace(id.slot);
  enqueue(id.slot);
}

void TrainSet::apply(const TrainChange& change) {
  if (!is_running(change.train)) return;
  const std::uint32_t slot = change.train.slot;
  Cursor& cursor = dequeue(slot);
  Terms& terms = terms_[slot];
  switch (change.kind) {
    case TrainChange::Kind::rewind:
      cursor.left = terms.shape.packets() - change.packet;
      cursor.position =
          static_cast<std::uint32_t>(change.packet % terms.shape.packets_per_message());
      cursor.psn = terms.train.first_psn + change.packet;
      break;
    case TrainChange::Kind::stop: cursor.stopped = true; break;
    case TrainChange::Kind::pace:
      terms.shape.set_pace(change.pace);
      set_pace(slot);
      cursor.next = std::min(cursor.next, to_fine(change.latest.time_since_epoch()));
  }
  cursor.not_before(change.at);
  enqueue(slot);
}

void TrainSet::acknowledge(TrainId id, Psn next, Time now) {
  if (!is_running(id)) return;
  const std::optional<std::uint32_t> window = terms_[id.slot].shape.window();
  if (!window) return;
  Cursor& cursor = cursors_[id.slot];
  const std::int32_t move = (next + *window).distance_from(cursor.limit);
  if (move <= 0 || (move > 1 && needs_response(terms_[id.slot].train.verb))) return;
  dequeue(id.slot);
  if (cursor.stalled()) cursor.not_before(now);
  cursor.limit = next + *window;
  enqueue(id.slot);
}

std::optional<std::uint64_t> TrainSet::rewind_point(TrainId id, Psn psn, Recovery recovery) const {
  const Terms& terms = terms_[id.slot];
  const std::uint64_t sent = terms.shape.packets() - cursors_[id.slot].left;
  const std::int32_t back = cursors_[id.slot].psn.distance_from(psn);
  if (!is_running(id) || !terms.train.rewind_on_nak || back < 0 ||
      static_cast<std::uint64_t>(back) > sent) {
    return {};
  }
  const std::uint64_t packet = sent - static_cast<std::uint64_t>(back);
  if (recovery == Recovery::go_back_n) return packet;
  return packet - packet % terms.shape.packets_per_message();
}

TrainSet::Entry TrainSet::first(const Pauses& pauses, std::optional<Priority> but) const {
  Entry best;
  for (unsigned left = priorities_; left != 0; left &= left - 1) {
    const auto priority = static_cast<Priority>(std::countr_zero(left));
    if (priority == but || due_[priority].empty()) continue;
    const auto [due, slot] = due_[priority].first();
    best = std::min(best, {std::max(due, pauses.end_of(priority)), slot});
  }
  return best;
}

Departure TrainSet::take(Time now, const Pauses& pauses) {
  const auto [due, slot] = first(pauses);
  Cursor& cursor = cursors_[slot];
  due_[cursor.priority].pop();
  cursor.not_before(due);
  const Terms& terms = terms_[slot];

  Departure departure{.at = due,
                      .connection = cursor.connection,
                      .packet = terms.shape.packet(terms.train, cursor.position),
                      .message = terms.message,
                      .offset = std::size_t{cursor.position} * terms.shape.payload_bytes(0),
                      .stencil = cursor.printed ? &stencils_[cursor.place()][slot] : nullptr};
  Packet& packet = departure.packet;
  packet.destination_qp = terms.peer_qp;
  packet.psn = cursor.psn;
  packet.traffic_class = terms.traffic_class;
  const bool read = terms.train.verb == Verb::read;
  packet.ack_request = cursor.asks_for_ack(read || cursor.position == cursor.last_position);

  cursor.step(read ? cursor.last_position + 1 - cursor.position : 1, now);
  enqueue(slot);
  return departure;
}

std::pair<std::span<Impression>, Time> TrainSet::take_printed(std::span<Impression> room,
                                                              Opening opening,
                                                              const Pauses& pauses) {
  const Entry leader = first(pauses);
  if (leader.due == end_of_time) return {{}, opening.wire_free};
  const Priority priority = cursors_[leader.slot].priority;
  Timetable& timetable = due_[priority];
  const Time pause_end = pauses.end_of(priority);
  const Entry rival = first(pauses, priority);

  std::size_t count = 0;
  Time wire_free = opening.wire_free;
  while (count < room.size() && !timetable.empty()) {
    auto [due, slot] = timetable.first();
    Cursor& cursor = cursors_[slot];
    const bool was_paused = due < pause_end;
    due = std::max(due, pause_end);
    const Time first_bit = std::max(due, wire_free);
    if (first_bit > opening.latest || (opening.gapless && due > wire_free) ||
        rival < Entry{due, slot} || !cursor.printed) [[unlikely]]
      break;
    timetable.pop();
    if (was_paused) [[unlikely]]
      cursor.not_before(due);
    const Place place = cursor.place();
    const bool asks = cursor.asks_for_ack(cursor.position == cursor.last_position);
    room[count++] = {&stencils_[place][slot], Stencil::word_of(cursor.psn, asks), cursor.connection,
                     due, first_bit};
    wire_free = first_bit + Duration(cursor.wire_picoseconds[place]);
    cursor.step(1, first_bit);
    if (cursor.waits()) [[likely]]
      timetable.add({cursor.due(), slot});
  }
  return {room.first(count), wire_free};
}

}  // namespace rocelab
