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

/// Trains that take turns are mostly at the same place, and so read one Stencil after another.
std::uint32_t stencil_of(std::uint32_t slot, unsigned place) {
  return place * std::uint32_t{Port::most_trains} + slot;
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
  if (cursor.waits()) due_[cursor.priority].add({cursor.due, slot});
}

TrainSet::Cursor& TrainSet::dequeue(std::uint32_t slot) {
  Cursor& cursor = cursors_[slot];
  if (cursor.waits()) due_[cursor.priority].erase({cursor.due, slot});
  cursor.cancel_run();
  return cursor;
}

void TrainSet::set_pace(std::uint32_t slot) {
  Cursor& cursor = cursors_[slot];
  const TrainShape& shape = terms_[slot].shape;
  cursor.paced = shape.paced();
  cursor.set_gap(head, shape.gap_after(0));
  if (cursor.last_position == 0) return;
  cursor.set_gap(middle, shape.gap_after(1));
  cursor.set_gap(tail, shape.gap_after(cursor.last_position));
}

void TrainSet::start(command::Start start, const Connection& connection) {
  auto& [id, train, shape, stencils] = start;
  if (id.slot < cursors_.size()) dequeue(id.slot);
  put(cursors_, id.slot,
      {.due = train.start,
       .run = {.connection = train.connection},
       .left = shape.packets(),
       .psn = train.first_psn,
       .ack_last = train.ack_last,
       .printed = !stencils.empty(),
       .windowed = shape.window().has_value(),
       .by_message = train.depth.has_value(),
       .priority = connection.priority(),
       .last_position = shape.packets_per_message() - 1,
       .limit = train.first_psn + shape.window().value_or(0),
       .ack_mask = train.ack_every ? *train.ack_every - 1 : 1U << 31});
  for (std::size_t index = 0; index < stencils.size(); ++index) {
    const Place place = std::array{head, middle, tail}[index];
    stencils_.resize(Port::most_trains * places);
    packets_.resize(stencils_.size());
    std::tie(stencils_[stencil_of(id.slot, place)], packets_[stencil_of(id.slot, place)]) =
        stencils[index];
    cursors_[id.slot].wire_picoseconds[place] = static_cast<std::uint32_t>(
        rate_.time_of(ethernet::wire_bytes(stencils[index].first.length())).count());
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
      if (change.latest <= cursor.due) cursor.move_to(change.latest);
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
  Cursor cursor = cursors_[id.slot];
  cursor.cancel_run();
  const std::uint64_t sent = terms.shape.packets() - cursor.left;
  const std::int32_t back = cursor.psn.distance_from(psn);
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
  cursor.cancel_run();
  cursor.not_before(due);
  const Terms& terms = terms_[slot];

  Departure departure{
      .at = due,
      .connection = cursor.run.connection,
      .packet = terms.shape.packet(terms.train, cursor.position),
      .message = terms.message,
      .offset = std::size_t{cursor.position} * terms.shape.payload_bytes(0),
      .stencil = cursor.printed ? &stencils_[stencil_of(slot, cursor.place())] : nullptr};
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

Packet TrainSet::packet_of(const Impression& frame) const {
  Packet packet = packets_[frame.stencil - stencils_.data()];
  packet.psn = Psn(frame.word);
  packet.ack_request = frame.word >= Psn::modulus;
  return packet;
}

void TrainSet::plan_run(std::uint32_t slot) {
  Cursor& cursor = cursors_[slot];
  const Place place = cursor.place();
  const bool whole = cursor.last_position == 0;
  if ((!whole && place != middle) || cursor.gaps[place] > 1s) return;
  const bool asks = whole && cursor.ack_last;
  std::uint64_t frames =
      std::min<std::uint64_t>(cursor.left - 1, Psn::modulus - cursor.psn.value());
  if (!whole) frames = std::min<std::uint64_t>(frames, cursor.last_position - cursor.position);
  if (!asks && cursor.ack_mask < Psn::modulus)
    frames = std::min<std::uint64_t>(frames, -cursor.psn.value() & cursor.ack_mask);
  if (cursor.windowed)
    frames =
        std::min<std::uint64_t>(frames, std::max(cursor.limit.distance_from(cursor.psn) - 1, 0));
  cursor.run = {.stencil = &stencils_[stencil_of(slot, place)],
                .word = Stencil::word_of(cursor.psn, asks),
                .connection = cursor.run.connection,
                .gap = static_cast<std::uint64_t>(cursor.gaps[place].count()) << fine_bits |
                       cursor.gap_fractions[place],
                .frames = static_cast<std::uint32_t>(frames),
                .wire_picoseconds = cursor.wire_picoseconds[place]};
  cursor.skip(static_cast<std::int32_t>(frames));
}

template <bool gapless>
[[gnu::noinline]] std::size_t TrainSet::take_runs(Timetable& timetable, std::span<Impression> room,
                                                  Opening& opening, Time latest_due) {
  Time wire_free = opening.wire_free;
  const auto serve = [&wire_free, next = room.data(), cursors = cursors_.data(),
                      latest = opening.latest](Time& due, std::uint32_t slot) mutable {
    Cursor& cursor = cursors[slot];
    Run& run = cursor.run;
    if (run.frames == 0 || wire_free > latest || (gapless && due > wire_free)) [[unlikely]]
      return false;
    const Time first_bit = gapless || due < wire_free ? wire_free : due;
    next->stencil = run.stencil;
    next->word = run.word++;
    next->connection = run.connection;
    next->due = due;
    next++->first_bit = first_bit;
    wire_free = first_bit + Duration(run.wire_picoseconds);
    --run.frames;

    const std::uint64_t step = run.gap + cursor.due_fraction;
    cursor.due = due += Duration(step >> fine_bits);
    cursor.due_fraction = step % (1U << fine_bits);
    if (!cursor.paced && due < first_bit) cursor.move_to(due = first_bit);
    return true;
  };
  const std::size_t count =
      timetable.rotate(room.size(), std::min(latest_due, opening.latest), serve);
  opening.wire_free = wire_free;
  return count;
}

std::pair<std::span<Impression>, Time> TrainSet::take_printed(std::span<Impression> room,
                                                              Opening opening,
                                                              const Pauses& pauses) {
  const Entry leader = first(pauses);
  if (leader.due == end_of_time) return {{}, opening.wire_free};
  const Priority priority = cursors_[leader.slot].priority;
  Timetable& timetable = due_[priority];
  // A frame that a pause has held, or that is due with another priority's, is left to `take`.
  if (timetable.first().due < pauses.end_of(priority)) return {{}, opening.wire_free};
  const Time latest_due = first(pauses, priority).due - Duration(1);

  std::size_t count = 0;
  while (count < room.size() && !timetable.empty()) {
    const auto [due, slot] = timetable.first();
    Cursor& cursor = cursors_[slot];
    if (cursor.run.frames > 0) {
      const std::size_t taken =
          opening.gapless ? take_runs<true>(timetable, room.subspan(count), opening, latest_due)
                          : take_runs<false>(timetable, room.subspan(count), opening, latest_due);
      count += taken;
      if (taken > 0) continue;
    }
    const Time first_bit = std::max(due, opening.wire_free);
    if (first_bit > opening.latest || (opening.gapless && due > opening.wire_free) ||
        due > latest_due || !cursor.printed)
      break;
    timetable.pop();
    cursor.cancel_run();
    const Place place = cursor.place();
    const bool asks = cursor.asks_for_ack(cursor.position == cursor.last_position);
    room[count++] = {&stencils_[stencil_of(slot, place)], Stencil::word_of(cursor.psn, asks),
                     cursor.run.connection, due, first_bit};
    opening.wire_free = first_bit + Duration(cursor.wire_picoseconds[place]);
    cursor.step(1, first_bit);
    if (cursor.waits()) plan_run(slot);
    enqueue(slot);
  }
  return {room.first(count), opening.wire_free};
}

}  // namespace rocelab
