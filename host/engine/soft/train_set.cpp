#include "engine/soft/train_set.hpp"

#include <bit>

#include "wire/ethernet.hpp"

namespace rocelab {
namespace {

/// Overwrites the item at `index`, or appends one if `index` is the size.
template <typename Item>
void put(std::vector<Item>& items, std::size_t index, std::type_identity_t<Item>&& item) {
  if (index == items.size()) {
    items.push_back(std::move(item));
  } else {
    items[index] = std::move(item);
  }
}

/// Returns a frame's index in `templates_` and `packets_`, which are grouped by Place. Trains
/// served round-robin are usually at the same Place in their messages, so memory is read
/// sequentially.
std::uint32_t template_index(std::uint32_t slot, unsigned place) {
  return place * std::uint32_t{Port::max_trains} + slot;
}

}  // namespace

TrainSet::TrainSet(Rate rate, std::pmr::memory_resource* memory) : rate_(rate) {
  timetables_.reserve(priority_count);
  while (timetables_.size() < priority_count) timetables_.emplace_back(memory);
}

bool TrainSet::is_running(TrainId id) const {
  return configs_[id.slot].serial == id.serial && !cursors_[id.slot].stopped;
}

void TrainSet::enqueue(std::uint32_t slot) {
  const Cursor& cursor = cursors_[slot];
  if (cursor.is_ready()) timetables_[cursor.priority].add({cursor.due, slot});
}

TrainSet::Cursor& TrainSet::dequeue(std::uint32_t slot) {
  Cursor& cursor = cursors_[slot];
  if (cursor.is_ready()) timetables_[cursor.priority].erase({cursor.due, slot});
  cursor.cancel_run();
  return cursor;
}

void TrainSet::set_pace(std::uint32_t slot) {
  Cursor& cursor = cursors_[slot];
  const TrainShape& shape = configs_[slot].shape;
  cursor.paced = shape.paced();
  cursor.set_gap(head, shape.gap_after(/*position=*/0));
  if (cursor.last_position == 0) return;
  cursor.set_gap(middle, shape.gap_after(/*position=*/1));
  cursor.set_gap(tail, shape.gap_after(cursor.last_position));
}

void TrainSet::start(command::Start start, const Connection& connection) {
  auto& [id, train, shape, templates] = start;
  if (id.slot < cursors_.size()) dequeue(id.slot);
  put(cursors_, id.slot,
      {.due = train.start,
       .run = {.connection = train.connection},
       .packets_left = shape.packets(),
       .psn = train.first_psn,
       .ack_last = train.ack_last,
       .prebuilt = !templates.empty(),
       .windowed = shape.window().has_value(),
       .by_message = train.depth.has_value(),
       .priority = connection.priority(),
       .last_position = shape.packets_per_message() - 1,
       .window_end = train.first_psn + shape.window().value_or(0),
       .ack_mask = train.ack_every ? *train.ack_every - 1 : 1U << 31});
  for (std::size_t index = 0; index < templates.size(); ++index) {
    const Place place = std::array{head, middle, tail}[index];
    templates_.resize(Port::max_trains * places);
    packets_.resize(templates_.size());
    std::tie(templates_[template_index(id.slot, place)], packets_[template_index(id.slot, place)]) =
        templates[index];
    cursors_[id.slot].wire_picoseconds[place] = static_cast<std::uint32_t>(
        rate_.time_of(ethernet::wire_bytes(templates[index].first.length())).count());
  }
  auto message =
      train.payload.empty() ? nullptr : std::make_shared<Frame>(std::move(train.payload));
  put(configs_, id.slot,
      {id.serial, std::move(train), shape, std::move(message), connection.peer_qp,
       connection.traffic_class});
  used_priorities_ |= only(connection.priority());
  set_pace(id.slot);
  enqueue(id.slot);
}

void TrainSet::apply(const TrainChange& change) {
  if (!is_running(change.train)) return;
  const std::uint32_t slot = change.train.slot;
  Cursor& cursor = dequeue(slot);
  TrainConfig& config = configs_[slot];
  switch (change.kind) {
    case TrainChange::Kind::rewind:
      cursor.packets_left = config.shape.packets() - change.packet;
      cursor.position =
          static_cast<std::uint32_t>(change.packet % config.shape.packets_per_message());
      cursor.psn = config.train.first_psn + change.packet;
      break;
    case TrainChange::Kind::stop: cursor.stopped = true; break;
    case TrainChange::Kind::pace:
      config.shape.set_pace(change.pace);
      set_pace(slot);
      if (change.latest <= cursor.due) cursor.move_to(change.latest);
  }
  cursor.not_before(change.at);
  enqueue(slot);
}

void TrainSet::acknowledge(TrainId id, Psn first_unacked, Time now) {
  if (!is_running(id)) return;
  const std::optional<std::uint32_t> window = configs_[id.slot].shape.window();
  if (!window) return;
  Cursor& cursor = cursors_[id.slot];
  const std::int32_t advance = (first_unacked + *window).distance_from(cursor.window_end);
  // For a READ or an atomic, only the next response in order counts.
  if (advance <= 0 || (advance > 1 && needs_response(configs_[id.slot].train.verb))) return;
  dequeue(id.slot);
  if (cursor.stalled()) cursor.not_before(now);
  cursor.window_end = first_unacked + *window;
  enqueue(id.slot);
}

std::optional<std::uint64_t> TrainSet::rewind_point(TrainId id, Psn psn, Recovery recovery) const {
  const TrainConfig& config = configs_[id.slot];
  Cursor cursor = cursors_[id.slot];
  cursor.cancel_run();
  const std::uint64_t packets_sent = config.shape.packets() - cursor.packets_left;
  const std::int32_t psns_back = cursor.psn.distance_from(psn);
  if (!is_running(id) || !config.train.rewind_on_nak || psns_back < 0 ||
      static_cast<std::uint64_t>(psns_back) > packets_sent) {
    return {};
  }
  const std::uint64_t packet = packets_sent - static_cast<std::uint64_t>(psns_back);
  if (recovery == Recovery::go_back_n) return packet;
  return packet - packet % config.shape.packets_per_message();
}

TrainSet::Entry TrainSet::first(const Pauses& pauses, std::optional<Priority> except) const {
  Entry best;
  for (unsigned mask = used_priorities_; mask != 0; mask &= mask - 1) {
    const auto priority = static_cast<Priority>(std::countr_zero(mask));
    if (priority == except || timetables_[priority].empty()) continue;
    const auto [due, slot] = timetables_[priority].first();
    best = std::min(best, {std::max(due, pauses.end_of(priority)), slot});
  }
  return best;
}

Departure TrainSet::take(Time now, const Pauses& pauses) {
  const auto [due, slot] = first(pauses);
  Cursor& cursor = cursors_[slot];
  timetables_[cursor.priority].pop();
  cursor.cancel_run();
  cursor.not_before(due);
  const TrainConfig& config = configs_[slot];

  Departure departure{.at = due,
                      .connection = cursor.run.connection,
                      .packet = config.shape.packet(config.train, cursor.position),
                      .message = config.message,
                      .offset = std::size_t{cursor.position} * config.shape.payload_bytes(0),
                      .frame_template = cursor.prebuilt
                                            ? &templates_[template_index(slot, cursor.place())]
                                            : nullptr};
  Packet& packet = departure.packet;
  packet.destination_qp = config.peer_qp;
  packet.psn = cursor.psn;
  packet.traffic_class = config.traffic_class;
  const bool read = config.train.verb == Verb::read;
  packet.ack_request = cursor.needs_ack_request(read || cursor.position == cursor.last_position);

  // A READ request consumes a PSN for each response that it asks for.
  cursor.step(read ? cursor.last_position + 1 - cursor.position : 1, now);
  enqueue(slot);
  return departure;
}

Packet TrainSet::packet_of(const PrebuiltFrame& frame) const {
  Packet packet = packets_[frame.frame_template - templates_.data()];
  packet.psn = Psn(frame.word);
  packet.ack_request = frame.word >= Psn::modulus;
  return packet;
}

/// Finds how many of the train's next frames can form a Run. A Run stops short of the message's
/// last packet, the train's last packet, a PSN wrap, a periodic AckReq and the end of the window.
void TrainSet::plan_run(std::uint32_t slot) {
  Cursor& cursor = cursors_[slot];
  const Place place = cursor.place();
  const bool single_packet = cursor.last_position == 0;
  if ((!single_packet && place != middle) || cursor.gaps[place] > 1s) return;
  const bool ack_request = single_packet && cursor.ack_last;
  std::uint64_t frames =
      std::min<std::uint64_t>(cursor.packets_left - 1, Psn::modulus - cursor.psn.value());
  if (!single_packet)
    frames = std::min<std::uint64_t>(frames, cursor.last_position - cursor.position);
  // The negated PSN, masked, is the distance to the next multiple of Train::ack_every.
  if (!ack_request && cursor.ack_mask < Psn::modulus)
    frames = std::min<std::uint64_t>(frames, -cursor.psn.value() & cursor.ack_mask);
  if (cursor.windowed)
    frames = std::min<std::uint64_t>(frames,
                                     std::max(cursor.window_end.distance_from(cursor.psn) - 1, 0));
  cursor.run = {.frame_template = &templates_[template_index(slot, place)],
                .word = FrameTemplate::word_of(cursor.psn, ack_request),
                .connection = cursor.run.connection,
                .gap = static_cast<std::uint64_t>(cursor.gaps[place].count()) << fine_bits |
                       cursor.gap_fractions[place],
                .frames = static_cast<std::uint32_t>(frames),
                .wire_picoseconds = cursor.wire_picoseconds[place]};
  cursor.skip(static_cast<std::int32_t>(frames));
}

template <bool gapless>
[[gnu::noinline]] std::size_t TrainSet::take_runs(Timetable& timetable,
                                                  std::span<PrebuiltFrame> buffer,
                                                  SendInterval& interval, Time latest_due) {
  Time wire_free = interval.wire_free;
  const auto serve = [&wire_free, next = buffer.data(), cursors = cursors_.data(),
                      latest = interval.latest](Time& due, std::uint32_t slot) mutable {
    Cursor& cursor = cursors[slot];
    Run& run = cursor.run;
    if (run.frames == 0 || wire_free > latest || (gapless && due > wire_free)) [[unlikely]]
      return false;
    const Time first_bit = gapless || due < wire_free ? wire_free : due;
    next->frame_template = run.frame_template;
    next->word = run.word++;
    next->connection = run.connection;
    next->due = due;
    next++->first_bit = first_bit;
    wire_free = first_bit + Duration(run.wire_picoseconds);
    --run.frames;

    // Advance the due time by the gap, in fixed point, and carry the fraction to the next frame.
    const std::uint64_t step = run.gap + cursor.due_fraction;
    cursor.due = due += Duration(step >> fine_bits);
    cursor.due_fraction = step % (1U << fine_bits);
    if (!cursor.paced && due < first_bit) cursor.move_to(due = first_bit);
    return true;
  };
  const std::size_t count =
      timetable.rotate(buffer.size(), std::min(latest_due, interval.latest), serve);
  interval.wire_free = wire_free;
  return count;
}

std::pair<std::span<PrebuiltFrame>, Time> TrainSet::take_prebuilt(std::span<PrebuiltFrame> buffer,
                                                                  SendInterval interval,
                                                                  const Pauses& pauses) {
  const Entry leader = first(pauses);
  if (leader.due == end_of_time) return {{}, interval.wire_free};
  const Priority priority = cursors_[leader.slot].priority;
  Timetable& timetable = timetables_[priority];
  // Leave two cases to `take`: a frame that a pause has delayed, and a frame that is not due
  // strictly before every frame of the other priorities.
  if (timetable.first().due < pauses.end_of(priority)) return {{}, interval.wire_free};
  const Time latest_due = first(pauses, priority).due - Duration(1);

  std::size_t count = 0;
  while (count < buffer.size() && !timetable.empty()) {
    const auto [due, slot] = timetable.first();
    Cursor& cursor = cursors_[slot];
    if (cursor.run.frames > 0) {
      const std::size_t taken =
          interval.gapless
              ? take_runs<true>(timetable, buffer.subspan(count), interval, latest_due)
              : take_runs<false>(timetable, buffer.subspan(count), interval, latest_due);
      count += taken;
      if (taken > 0) continue;
    }
    const Time first_bit = std::max(due, interval.wire_free);
    if (first_bit > interval.latest || (interval.gapless && due > interval.wire_free) ||
        due > latest_due || !cursor.prebuilt)
      break;
    timetable.pop();
    cursor.cancel_run();
    const Place place = cursor.place();
    const bool ack_request = cursor.needs_ack_request(cursor.position == cursor.last_position);
    buffer[count++] = {&templates_[template_index(slot, place)],
                       FrameTemplate::word_of(cursor.psn, ack_request), cursor.run.connection, due,
                       first_bit};
    interval.wire_free = first_bit + Duration(cursor.wire_picoseconds[place]);
    cursor.step(1, first_bit);
    if (cursor.is_ready()) plan_run(slot);
    enqueue(slot);
  }
  return {buffer.first(count), interval.wire_free};
}

}  // namespace rocelab
