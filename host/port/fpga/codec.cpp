#include "port/fpga/codec.hpp"

#include "port/fpga/cycles.hpp"
#include "wire/ethernet.hpp"
#include "wire/frame.hpp"

namespace rocelab {
namespace {

static_assert(Port::most_connections == layout::connections &&
              Port::most_trains == layout::trains && Port::most_rules == layout::rules &&
              Port::most_answers == layout::answers && Port::most_waiting == layout::waiting);
static_assert(unsigned(PacketKind::data) == layout::packet_data &&
              unsigned(PacketKind::ack) == layout::packet_ack &&
              unsigned(PacketKind::nak) == layout::packet_nak &&
              unsigned(PacketKind::cnp) == layout::packet_cnp);
static_assert(unsigned(Order::none) == layout::order_none &&
              unsigned(Order::expected) == layout::order_expected &&
              unsigned(Order::duplicate) == layout::order_duplicate &&
              unsigned(Order::ahead) == layout::order_ahead);

Packet packet_of(const Word& word) {
  namespace field = layout::record;
  Packet packet{.opcode = static_cast<Opcode>(word.get(field::opcode)),
                .destination_qp = static_cast<Qpn>(word.get(field::destination_qp)),
                .psn = Psn(word.get(field::psn)),
                .ack_request = word.get(field::ack_request) != 0,
                .traffic_class = static_cast<std::uint8_t>(word.get(field::traffic_class)),
                .payload_bytes = static_cast<std::uint16_t>(word.get(field::payload_bytes))};
  const std::uint64_t high = word.get(field::extension_high);
  const std::uint64_t low = word.get(field::extension_low);
  if (info(packet.opcode).reth) {
    packet.reth = {high, static_cast<std::uint32_t>(low >> 32), static_cast<std::uint32_t>(low)};
  } else if (info(packet.opcode).aeth) {
    packet.aeth = {static_cast<std::uint8_t>(high >> 56),
                   static_cast<std::uint32_t>(high >> 32) % Psn::modulus};
  }
  return packet;
}

}  // namespace

Word Codec::settings(const Reflexes& reflexes, bool keep_whole_frames) const {
  namespace field = layout::settings_command;
  const auto between_stamps = [&](Duration delay) {
    return cycles::nearest(to_fine(delay - timing_.receiving - timing_.sending));
  };
  return Word()
      .set(field::kind, layout::command_settings)
      .set(field::settings_mac, setup_.mac)
      .set(field::settings_ack_delay, between_stamps(reflexes.ack_delay))
      .set(field::settings_nak_delay, between_stamps(reflexes.nak_delay))
      .set(field::settings_cnp_delay, between_stamps(reflexes.cnp_delay))
      .set(field::settings_cnp_interval, cycles::nearest(to_fine(reflexes.cnp_interval)))
      .set(field::settings_rewind_delay, between_stamps(reflexes.rewind_delay))
      .set(field::settings_window_delay, between_stamps(Reflexes::window_delay))
      .set(field::settings_cnp_class, reflexes.cnp_traffic_class)
      .set(field::settings_go_back_0, reflexes.recovery == Recovery::go_back_0)
      .set(field::settings_keep_whole_frames, keep_whole_frames);
}

Word Codec::connection(Qpn qp, const std::optional<Connection>& connection) {
  namespace field = layout::connect_command;
  Word word =
      Word().set(field::kind, layout::command_connect).set(field::connection, Port::index_of(qp));
  if (!connection) return word;
  const Route& route = connection->route;
  return word.set(field::expected_psn, connection->expected_psn.value())
      .set(field::reception_open, true)
      .set(field::reception_generation, number_of(qp) / Port::most_connections)
      .set(field::reception_acknowledge, connection->acknowledge)
      .set(field::reception_nak_gaps, connection->nak_gaps)
      .set(field::reception_notify_marks, connection->notify_marks)
      .set(field::route_peer_mac, route.destination_mac)
      .set(field::route_has_vlan, route.vlan.has_value())
      .set(field::route_vlan, route.vlan.value_or(0))
      .set(field::route_ipv6, route.source.version() == IpVersion::v6)
      .set(field::route_source_high, big_endian(route.source.gid().first(8)))
      .set(field::route_source_low, big_endian(route.source.gid().last(8)))
      .set(field::route_destination_high, big_endian(route.destination.gid().first(8)))
      .set(field::route_destination_low, big_endian(route.destination.gid().last(8)))
      .set(field::route_ipv4_sum, ipv4_route_sum(route))
      .set(field::route_traffic_class, connection->traffic_class)
      .set(field::route_udp_port, route.udp_source_port)
      .set(field::route_peer_qp, connection->peer_qp);
}

Word Codec::rule(std::size_t index, const Rule& rule) {
  namespace field = layout::rule_command;
  return Word()
      .set(field::kind, layout::command_rule)
      .set(field::received, rule.direction == Direction::received)
      .set(field::index, index)
      .set(field::rule_packet, rule.kind)
      .set(field::rule_any_connection, !rule.connection)
      .set(field::rule_connection, Port::index_of(rule.connection.value_or(Qpn{})))
      .set(field::rule_any_psn, !rule.psn)
      .set(field::rule_psn, rule.psn.value_or(Psn()).value())
      .set(field::rule_nth, rule.nth)
      .set(field::rule_repeats, rule.repeats)
      .set(field::rule_drop, rule.action == Action::drop)
      .set(field::rule_mark, rule.action == Action::mark);
}

Word Codec::no_rules() { return Word().set(layout::rule_command::kind, layout::command_no_rules); }

Word Codec::train(TrainId id, const Train& train, const TrainShape& shape,
                  std::uint32_t mtu) const {
  namespace field = layout::train_command;
  const std::uint32_t last = shape.packets_per_message() - 1;
  const auto gap_after = [&](std::uint32_t position) {
    return cycles::nearest(shape.gap_after(position), layout::gap_fraction);
  };
  // The design rounds each departure down to a cycle, so half a cycle makes that the nearest.
  const std::uint64_t start = cycles::nearest(at_mac(train.start), layout::start_fraction) +
                              (1U << (layout::start_fraction - 1));
  constexpr int no_periodic_ack = 31;
  return Word()
      .set(field::kind, layout::command_train)
      .set(field::slot, id.slot)
      .set(field::first_psn, train.first_psn.value())
      .set(field::start, start)
      .set(field::train_tag, id.serial)
      .set(field::train_connection, Port::index_of(train.connection))
      .set(field::train_first_opcode, opcode_of(train.verb, true, false))
      .set(field::train_packets, shape.packets())
      .set(field::train_last_position, last)
      .set(field::train_mtu_shift, std::countr_zero(mtu / 256))
      .set(field::train_last_bytes, shape.payload_bytes(last))
      .set(field::train_address, train.address)
      .set(field::train_rkey, train.rkey)
      .set(field::train_message_bytes, train.message_size.count)
      .set(field::train_first_gap, gap_after(0))
      .set(field::train_middle_gap, gap_after(last / 2))
      .set(field::train_last_gap, gap_after(last))
      .set(field::train_paced, !std::holds_alternative<LineRate>(train.pace))
      .set(field::train_windowed, shape.window().has_value())
      .set(field::train_whole_messages, train.depth.has_value())
      .set(field::train_window, shape.window().value_or(0))
      .set(field::train_ack_shift,
           train.ack_every ? std::countr_zero(*train.ack_every) : no_periodic_ack)
      .set(field::train_ack_last, train.ack_last)
      .set(field::train_rewind_on_nak, train.rewind_on_nak);
}

Word Codec::change(const TrainChange& change, const Train& train, const TrainShape& shape) const {
  namespace field = layout::change_command;
  const std::uint64_t packet = change.resume_at_packet.value_or(0);
  return Word()
      .set(field::kind, layout::command_change)
      .set(field::change_at, cycles::nearest(at_mac(change.at)))
      .set(field::change_slot, change.train.slot)
      .set(field::change_tag, change.train.serial)
      .set(field::change_stop, !change.resume_at_packet)
      .set(field::change_index, packet)
      .set(field::change_position, packet % shape.packets_per_message())
      .set(field::change_psn, (train.first_psn + packet).value());
}

Word Codec::raw(std::size_t length, Time at) const {
  namespace field = layout::raw_command;
  return Word()
      .set(field::kind, layout::command_raw)
      .set(field::length, length)
      .set(field::at, cycles::nearest(at_mac(at)));
}

Record Codec::record(const Word& word) const {
  namespace field = layout::record;
  Record record{.direction = word.get(field::received) != 0 ? Direction::received : Direction::sent,
                .length = word.get(field::length),
                .order = static_cast<Order>(word.get(field::order)),
                .bad_fcs = word.get(field::bad_fcs) != 0,
                .bad_icrc = word.get(field::bad_icrc) != 0,
                .dropped = word.get(field::dropped) != 0,
                .marked = word.get(field::marked) != 0,
                .late = word.get(field::late) != 0};
  const Time stamp = cycles::start_of(word.get(field::at));
  const Duration span = ethernet::first_to_last_bit(record.length, setup_.rate);
  record.first_bit = record.sent() ? stamp + timing_.sending : stamp - timing_.receiving - span;
  record.last_bit = record.first_bit + span;
  if (word.get(field::roce) != 0) record.packet = packet_of(word);
  return record;
}

}  // namespace rocelab
