#include "engine/fpga/codec.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "engine/cycles.hpp"
#include "wire/ethernet.hpp"
#include "wire/extension.hpp"
#include "wire/frame.hpp"

namespace rocelab {
namespace {

static_assert(Port::max_connections == layout::connections && Port::max_trains == layout::trains &&
              Port::max_rules == layout::rules && Port::max_answers == layout::answer_queue_depth &&
              Port::max_waiting == layout::timed_queue_depth &&
              Port::max_held == layout::held_frames &&
              Port::max_held_forwards == layout::held_forwards &&
              Rule::max_random == layout::random_rules);
static_assert(Codec::first_shared_word + Store::words == layout::store_words &&
              Store::word_bytes == Word::size &&
              Forwarding::memory.count == layout::queue_words * Word::size);
static_assert(ethernet::shortest == layout::shortest_frame &&
              ethernet::longest == layout::longest_frame);
// Records are decoded by casting, so these values must equal the design's.
static_assert(unsigned(FollowUp::none) == layout::effect_none &&
              unsigned(FollowUp::delay) == layout::effect_delay &&
              unsigned(FollowUp::duplicate) == layout::effect_duplicate &&
              unsigned(FollowUp::answer) == layout::effect_answer);
static_assert(unsigned(Order::none) == layout::order_none &&
              unsigned(Order::expected) == layout::order_expected &&
              unsigned(Order::duplicate) == layout::order_duplicate &&
              unsigned(Order::ahead) == layout::order_ahead);

// Enumerations are encoded by `switch` statements with no `default`, so that a new value fails to
// compile until it has been given an encoding.

constexpr bool goes_back_0(Recovery recovery) {
  switch (recovery) {
    case Recovery::go_back_0: return true;
    case Recovery::go_back_n: break;
  }
  return false;
}

/// Returns bits 6 and 5 of the service's opcodes.
constexpr unsigned code_of(Service service) {
  switch (service) {
    case Service::uc: return 1;
    case Service::ud: return 3;
    case Service::rc: break;
  }
  return 0;
}

constexpr unsigned code_of(TrainChange::Kind kind) {
  switch (kind) {
    case TrainChange::Kind::rewind: return layout::change_rewind;
    case TrainChange::Kind::pace: return layout::change_pace;
    case TrainChange::Kind::stop: break;
  }
  return layout::change_stop;
}

constexpr unsigned code_of(PacketKind kind) {
  switch (kind) {
    case PacketKind::data: return layout::packet_data;
    case PacketKind::ack: return layout::packet_ack;
    case PacketKind::nak: return layout::packet_nak;
    case PacketKind::cnp: return layout::packet_cnp;
    case PacketKind::request: return layout::packet_request;
    case PacketKind::response: return layout::packet_response;
    case PacketKind::other: break;
  }
  return layout::packet_other;
}

// A RecordFilter's mask goes to the design unchanged, so each kind's bit must be at its code.
static_assert(std::ranges::all_of(std::views::iota(0U, layout::packet_other + 1),
                                  [](unsigned bit) { return code_of(PacketKind(bit)) == bit; }));

Word& set_action(Word& word, Action action) {
  namespace field = layout::rule_command;
  switch (action) {
    case Action::drop: return word.set(field::rule_drop, true);
    case Action::mark: return word.set(field::rule_mark, true);
    case Action::corrupt: return word.set(field::rule_corrupt, true);
    case Action::delay: return word.set(field::follow_up_effect, layout::effect_delay);
    case Action::duplicate: return word.set(field::follow_up_effect, layout::effect_duplicate);
    case Action::refuse: word.set(field::rule_drop, true); break;
    case Action::answer: break;
  }
  return word.set(field::follow_up_effect, layout::effect_answer);
}

Packet packet_of(const Word& word) {
  namespace field = layout::record;
  Packet packet{.opcode = static_cast<Opcode>(word.get(field::opcode)),
                .destination_qp = static_cast<Qpn>(word.get(field::destination_qp)),
                .psn = Psn(word.get(field::psn)),
                .ack_request = word.has(field::ack_request),
                .traffic_class = static_cast<std::uint8_t>(word.get(field::traffic_class)),
                .payload_bytes = static_cast<std::uint16_t>(word.get(field::payload_bytes))};
  // The record holds the extended transport headers in four fields. Reassemble and parse them.
  Extension extension{};
  const std::span<std::uint8_t> bytes(extension);
  put_big_endian(bytes.first(4), word.get(field::aeth_or_imm));
  put_big_endian(bytes.subspan(4, 8), word.get(field::tail_first));
  put_big_endian(bytes.subspan(12, 8), word.get(field::tail_second));
  put_big_endian(bytes.subspan(20, 8), word.get(field::tail_third));
  read_extension(packet, extension);
  return packet;
}

std::uint64_t whole_cycles(Duration duration) { return cycles::nearest(to_fine(duration)); }
/// The design's code for an MTU: 0 is 256 bytes. This is one less than InfiniBand's.
std::uint64_t mtu_code(std::uint32_t mtu) { return std::countr_zero(mtu / 256); }

/// The fields of a train's pace, which both the pace command and the change command have.
struct PaceFields {
  layout::Field paced, first_gap, middle_gap, last_gap;
};

Word& set_pace(Word& word, const PaceFields& fields, const TrainShape& shape) {
  const std::uint32_t last = shape.packets_per_message() - 1;
  const auto gap_after = [&](std::uint32_t position) {
    return cycles::nearest(shape.gap_after(position), layout::gap_fraction);
  };
  return word.set(fields.paced, shape.paced())
      .set(fields.first_gap, gap_after(/*position=*/0))
      .set(fields.middle_gap, gap_after(last / 2))
      .set(fields.last_gap, gap_after(last));
}

/// Encodes the settings of the egress queue: its rate, capacity, ECN marking and PFC thresholds.
void set_outlet(Word& word, const Forwarding& outlet) {
  namespace field = layout::forwarding_command;
  constexpr Bytes never{~std::uint64_t{0}};
  const Marking marking = outlet.marking.value_or(Marking{never, never});
  const Pausing pausing = outlet.pausing.value_or(Pausing{never, never});
  // The design marks a frame if the depth exceeds a random threshold from kmin to kmin + spread.
  // `spread` is how far above kmin the marking probability would reach 1; see queue_marker.sv.
  constexpr double spread_unit_bytes = 16;
  const double spread = static_cast<double>(marking.kmax.count - marking.kmin.count) / marking.pmax;
  word.set(field::outlet_per_byte,
           outlet.rate ? cycles::nearest(fine_time_of(1, *outlet.rate), layout::gap_fraction) : 0)
      .set(field::outlet_capacity, outlet.capacity.value_or(never).count)
      .set(field::outlet_kmin, marking.kmin.count)
      .set(field::outlet_kmax, marking.kmax.count)
      .set(field::outlet_spread, std::llround(spread / spread_unit_bytes))
      .set(field::outlet_mark_at_enqueue, marking.at_enqueue)
      .set(field::outlet_xoff, pausing.xoff.count)
      .set(field::outlet_xon, pausing.xon.count);
}

}  // namespace

std::uint64_t Codec::between_stamps(Duration last_bit_to_first) const {
  return whole_cycles(last_bit_to_first - mac_.receiving - mac_.sending);
}

/// The design rounds each departure down to a cycle. Adding half a cycle makes it round to nearest.
std::uint64_t Codec::start_of(Time departure) const {
  return cycles::nearest(at_mac(departure), layout::start_fraction) +
         (1U << (layout::start_fraction - 1));
}

Word Codec::settings(const Reflexes& reflexes, const Recording& recording) const {
  namespace field = layout::settings_command;
  return Word()
      .set(field::kind, layout::command_settings)
      .set(field::settings_mac, setup_.mac)
      .set(field::settings_ack_delay, between_stamps(reflexes.ack_delay))
      .set(field::settings_nak_delay, between_stamps(reflexes.nak_delay))
      .set(field::settings_cnp_delay, between_stamps(reflexes.cnp_delay))
      .set(field::settings_cnp_interval, whole_cycles(reflexes.cnp_interval))
      .set(field::settings_read_delay, between_stamps(reflexes.read_delay))
      .set(field::settings_rewind_delay, between_stamps(reflexes.rewind_delay))
      .set(field::settings_window_delay, between_stamps(Reflexes::window_delay + mac_.excess()))
      .set(field::settings_pause_delay, between_stamps(reflexes.pause_delay))
      .set(field::settings_quantum, cycles::nearest(fine_time_of(Pause::quantum_bytes, setup_.rate),
                                                    layout::quantum_fraction))
      .set(field::settings_pausable, reflexes.pausable)
      .set(field::settings_cnp_class, reflexes.cnp_traffic_class)
      .set(field::settings_go_back_0, goes_back_0(reflexes.recovery))
      .set(field::settings_check_payloads, recording.check_payloads)
      .set(field::settings_keep_whole_frames, recording.whole_frames)
      .set(field::settings_sent_filter_packets, recording.sent.kinds)
      .set(field::settings_sent_filter_unusual, recording.sent.unusual)
      .set(field::settings_received_filter_packets, recording.received.kinds)
      .set(field::settings_received_filter_unusual, recording.received.unusual);
}

Word Codec::forwarding(const ForwardingParts& parts) const {
  namespace field = layout::forwarding_command;
  Word word = Word().set(field::kind, layout::command_forwarding);
  set_outlet(word, parts.outlet.value_or(Forwarding()));
  if (!parts.intake) return word;
  const Forwarding& intake = *parts.intake;
  const Hairpin hosts = intake.hairpin.value_or(Hairpin());
  // The design's own pipeline provides part of the latency, and more of it between two ports.
  const std::uint32_t pipeline_cycles =
      layout::forward_cycles + (intake.hairpin ? 0 : layout::crossing_cycles);
  // The design's hairpin bit also selects the queue's input, so set it only if both roles are
  // hairpins.
  const bool hairpin = intake.hairpin && parts.outlet && parts.outlet->hairpin;
  return word.set(field::intake_enabled, parts.enabled)
      .set(field::intake_hairpin, hairpin)
      .set(field::intake_first_host, hosts.first)
      .set(field::intake_second_host, hosts.second)
      .set(field::intake_delay, between_stamps(intake.latency) - pipeline_cycles)
      .set(field::intake_pause_refresh,
           whole_cycles(intake.pausing.value_or(Pausing()).refresh(setup_.rate)));
}

Word Codec::connection(Qpn qp, const std::optional<Connection>& connection) {
  namespace field = layout::connect_command;
  Word word =
      Word().set(field::kind, layout::command_connect).set(field::connection, Port::index_of(qp));
  if (!connection) return word;
  const Route& route = connection->route;
  return word.set(field::expected_psn, connection->expected_psn.value())
      .set(field::reception_open, true)
      // The bits of the QP number above its index.
      .set(field::reception_generation, number_of(qp) / Port::max_connections)
      .set(field::reception_pause_priority, connection->priority())
      .set(field::reception_mtu, mtu_code(connection->mtu))
      .set(field::reception_serve_reads, connection->serve_reads)
      .set(field::reception_acknowledge, connection->acknowledge)
      .set(field::reception_nak_gaps, connection->nak_gaps)
      .set(field::reception_notify_marks, connection->notify_marks)
      .set(field::route_peer_mac, route.destination_mac)
      .set(field::route_has_vlan, route.vlan.has_value())
      .set(field::route_vlan, route.vlan.value_or(0))
      .set(field::route_ipv6, route.source.octets().size() == 16)
      .set(field::route_source_high, big_endian(route.source.gid().first(8)))
      .set(field::route_source_low, big_endian(route.source.gid().last(8)))
      .set(field::route_destination_high, big_endian(route.destination.gid().first(8)))
      .set(field::route_destination_low, big_endian(route.destination.gid().last(8)))
      .set(field::route_ipv4_sum, ipv4_route_sum(route))
      .set(field::route_traffic_class, connection->traffic_class)
      .set(field::route_udp_port, route.udp_source_port)
      .set(field::route_peer_qp, connection->peer_qp);
}

Word Codec::rule(std::size_t index, const Rule& rule, std::size_t store_address) const {
  namespace field = layout::rule_command;
  // An answer to a received frame is timed from that frame's last bit, and so crosses the MAC
  // twice.
  const bool from_last_bit = rule.follow_up() == FollowUp::answer && rule.path != Path::sent;
  Word word = no_rule(index, rule.path);
  return set_action(word, rule.action)
      .set(field::rule_packet, code_of(rule.kind))
      .set(field::rule_any_qp, !rule.qp)
      .set(field::rule_qp, rule.qp.value_or(Qpn{}))
      .set(field::rule_any_psn, !rule.psn)
      // A random rule has no PSN, so its seed uses that field.
      .set(field::rule_psn, rule.seed.value_or(rule.psn.value_or(Psn()).value()))
      .set(field::rule_is_random, rule.seed.has_value())
      .set(field::rule_nth, rule.nth)
      .set(field::rule_repeats, rule.repeats)
      .set(field::rule_has_effect, rule.follow_up() != FollowUp::none)
      .set(field::follow_up_delay,
           from_last_bit ? between_stamps(rule.after) : whole_cycles(rule.after))
      .set(field::follow_up_address, first_shared_word + store_address)
      .set(field::follow_up_length, rule.answer.size());
}

Word Codec::no_rule(std::size_t index, Path path) {
  namespace field = layout::rule_command;
  Word word = Word().set(field::kind, layout::command_rule).set(field::index, index);
  switch (path) {
    case Path::received: return word.set(field::received, true);
    case Path::forwarded: return word.set(field::received, true).set(field::rule_forwarded, true);
    case Path::sent: break;
  }
  return word;
}

Word Codec::wait_for_rule(Time time, Path path) const {
  namespace field = layout::wait_command;
  // A frame is matched against the rules some cycles before its first beat leaves, or after its
  // last beat arrives. These offsets also allow for the cycles that the wait and the write take.
  constexpr std::uint64_t tx_lead_cycles = 23;
  constexpr std::uint64_t rx_lag_cycles = 7;
  const std::uint64_t end_cycle =
      path == Path::sent ? std::max(cycles::nearest(at_mac(time)), tx_lead_cycles) - tx_lead_cycles
                         : whole_cycles(time.time_since_epoch() + mac_.receiving) + rx_lag_cycles;
  return Word().set(field::kind, layout::command_wait).set(field::ends, end_cycle);
}

Word Codec::no_rules() { return Word().set(layout::rule_command::kind, layout::command_no_rules); }

Word Codec::store(std::size_t address) {
  namespace field = layout::store_command;
  return Word().set(field::kind, layout::command_store).set(field::address, address);
}

Word Codec::pace(const TrainShape& shape) {
  namespace field = layout::pace_command;
  return set_pace(
      Word().set(field::kind, layout::command_pace),
      {field::pace_paced, field::pace_first_gap, field::pace_middle_gap, field::pace_last_gap},
      shape);
}

Word Codec::train(TrainId id, const Train& train, const TrainShape& shape,
                  const Connection& connection, std::optional<std::size_t> store_address) const {
  namespace field = layout::train_command;
  const std::uint32_t last = shape.packets_per_message() - 1;
  Extension extension = extension_of(shape.packet(train, 0));
  // The design takes the last packet's immediate data from bytes 16 to 19.
  if (last > 0) std::copy_n(extension_of(shape.packet(train, last)).begin(), 4, &extension[16]);
  const Octets bytes(extension);
  // As `ack_shift`, this value turns off the periodic AckReq.
  constexpr int no_periodic_ack = 31;
  return Word()
      .set(field::kind, layout::command_train)
      .set(field::slot, id.slot)
      .set(field::first_psn, train.first_psn.value())
      .set(field::start, start_of(train.start))
      // 2^24 divided by the packets per message, so that the design can divide by multiplying.
      .set(field::reciprocal, Psn::modulus / shape.packets_per_message())
      .set(field::rewind_on_nak, train.rewind_on_nak)
      .set(field::needs_response, needs_response(train.verb))
      .set(field::train_service, code_of(connection.service))
      .set(field::window, shape.window().value_or(0))
      .set(field::train_tag, id.serial)
      .set(field::train_connection, Port::index_of(train.connection))
      .set(field::train_pause_priority, connection.priority())
      .set(field::train_first_opcode, shape.opcode(0))
      .set(field::train_middle_opcode, opcode_of(train.verb, false, false))
      .set(field::train_last_opcode, shape.opcode(last))
      .set(field::train_reads, train.verb == Verb::read)
      .set(field::train_packets, shape.packets())
      .set(field::train_last_position, last)
      .set(field::train_mtu, mtu_code(connection.mtu))
      .set(field::train_last_bytes, shape.payload_bytes(last))
      .set(field::train_extension_aeth_or_imm, big_endian(bytes.first(4)))
      .set(field::train_extension_tail_first, big_endian(bytes.subspan(4, 8)))
      .set(field::train_extension_tail_second, big_endian(bytes.subspan(12, 8)))
      .set(field::train_extension_tail_third, big_endian(bytes.subspan(20, 8)))
      .set(field::train_stored, store_address.has_value())
      .set(field::train_address, first_shared_word + store_address.value_or(0))
      .set(field::train_windowed, shape.window().has_value())
      .set(field::train_whole_messages, train.depth.has_value())
      .set(field::train_ack_shift,
           train.ack_every ? std::countr_zero(*train.ack_every) : no_periodic_ack)
      .set(field::train_ack_last, train.ack_last);
}

Frame Codec::payload_layout(const Train& train, const TrainShape& shape,
                            const Connection& connection) {
  const std::size_t stride = Port::stored_words(connection.mtu) * Word::size;
  Frame bytes(shape.packets_per_message() * stride);
  for (std::uint32_t position = 0; position < shape.packets_per_message(); ++position) {
    std::copy_n(
        &train.payload[std::size_t{position} * connection.mtu], shape.payload_bytes(position),
        &bytes[position * stride + payload_offset(connection.route, shape.opcode(position))]);
  }
  return bytes;
}

Word Codec::change(const TrainChange& change, const Train& train, const TrainShape& shape) const {
  namespace field = layout::change_command;
  Word word = Word()
                  .set(field::kind, layout::command_change)
                  .set(field::change_to_kind, code_of(change.kind))
                  .set(field::change_to_at, cycles::nearest(at_mac(change.at)))
                  .set(field::change_to_slot, change.train.slot)
                  .set(field::change_to_tag, change.train.serial)
                  .set(field::change_to_index, change.packet)
                  .set(field::change_to_position, change.packet % shape.packets_per_message())
                  .set(field::change_to_psn, (train.first_psn + change.packet).value())
                  .set(field::change_latest, cycles::nearest(at_mac(change.latest)));
  return set_pace(word,
                  {field::change_pace_paced, field::change_pace_first_gap,
                   field::change_pace_middle_gap, field::change_pace_last_gap},
                  shape);
}

Word Codec::raw(const RawFrames& raw) const {
  namespace field = layout::raw_command;
  return Word()
      .set(field::kind, layout::command_raw)
      .set(field::length, raw.frame.size())
      .set(field::repeats, raw.count - 1)
      .set(field::gap, cycles::nearest(raw.gap, layout::gap_fraction))
      .set(field::start, start_of(raw.start));
}

Record Codec::record(const Word& word) const {
  namespace field = layout::record;
  Record record{.direction = word.has(field::received) ? Direction::received : Direction::sent,
                .length = word.get(field::length),
                .order = static_cast<Order>(word.get(field::order)),
                .bad_fcs = word.has(field::bad_fcs),
                .bad_icrc = word.has(field::bad_icrc),
                .bad_payload = word.has(field::bad_payload),
                .forwarded = word.has(field::forwarded),
                .dropped = word.has(field::dropped),
                .marked = word.has(field::marked),
                .corrupted = word.has(field::corrupted),
                .follow_up = static_cast<FollowUp>(word.get(field::effect)),
                .copy = word.has(field::copy),
                .late = word.has(field::late)};
  const Time stamp = cycles::start_of(word.get(field::at));
  const Duration span = ethernet::first_to_last_bit(record.length, setup_.rate);
  record.first_bit = record.sent() ? stamp + mac_.sending : stamp - mac_.receiving - span;
  record.last_bit = record.first_bit + span;
  if (word.has(field::roce)) record.packet = packet_of(word);
  return record;
}

}  // namespace rocelab
