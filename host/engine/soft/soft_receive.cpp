// The receive side of the software engine.

#include "engine/soft/soft_engine.hpp"
#include "wire/ethernet.hpp"
#include "wire/frame.hpp"

namespace rocelab {
namespace {

/// The destination MAC is at byte 0, and the source MAC at byte 6.
Mac mac_at(Octets frame, std::size_t at) { return Mac{big_endian(frame.subspan(at, 6))}; }

}  // namespace

void SoftEngine::receive(std::span<const Arrival> arrivals) {
  for (const Arrival& arrival : arrivals) {
    const bool needs_slow_path = is_forwarding_ || has_rules(Path::received) ||
                                 recording_.check_payloads ||
                                 recording_.received.has(PacketKind::data);
    if (needs_slow_path || arrival.bad_fcs || !receive_fast(arrival.frame)) receive_slow(arrival);
  }
}

/// The fast path for the usual frame: intact, in-order, unmarked RC data without AckReq. For any
/// other frame it returns false and changes nothing.
bool SoftEngine::receive_fast(Octets frame) {
  const std::optional<PacketView> view = locate_packet(frame);
  if (!view || frame.size() < ethernet::shortest || frame.size() > ethernet::longest) return false;
  const OpcodeInfo& opcode = info(view->opcode());
  const bool is_plain_data = opcode.kind == PacketKind::data && !view->ack_request() &&
                             service_of(view->opcode()) == Service::rc &&
                             (view->traffic_class() & ecn::congested) != ecn::congested;
  QpEntry* const entry = entry_of(view->destination_qp());
  if (!is_plain_data || entry == nullptr || mac_at(frame, 0) != setup_.mac || !view->icrc_ok() ||
      !entry->responder.take_in_order(view->psn(), opcode.ends_message))
    return false;
  ++statistics_.counters.received;
  statistics_.counters.received_bytes += frame.size();
  return true;
}

void SoftEngine::receive_slow(const Arrival& arrival) {
  const Octets frame = arrival.frame;
  Record record{.direction = Direction::received,
                .first_bit = arrival.first_bit,
                .last_bit = arrival.last_bit,
                .length = frame.size(),
                .bad_fcs = arrival.bad_fcs};
  const bool well_formed = is_well_formed(record);
  record.forwarded = well_formed && is_forwarded(frame);
  if (const std::optional<ParsedFrame> parsed = parse_frame(frame)) {
    const PacketKind kind = parsed->packet.kind();
    record.packet = parsed->packet;
    record.bad_icrc = !parsed->icrc_ok;
    if (hooks_.on_arrival) hooks_.on_arrival(record);
    const bool intact = well_formed && !record.bad_icrc;
    record.bad_payload = intact && recording_.check_payloads &&
                         (kind == PacketKind::data || kind == PacketKind::response) &&
                         !holds_pattern(frame, *parsed);
    if (intact && !record.forwarded && kind != PacketKind::other &&
        parsed->route.destination_mac == setup_.mac) {
      record.connection = connection_of(parsed->packet);
    }
  }
  // Whether the record is to carry the frame's bytes.
  const bool whole = recording_.received.has(record.kind()) && frame.size() <= ethernet::longest &&
                     (recording_.whole_frames || record.kind() == PacketKind::other);

  std::optional<Pause> pause_frame = well_formed ? parse_pause(frame) : std::nullopt;
  if (pause_frame && has_room(pauses_.waiting(), Port::max_waiting)) {
    pause_frame->priorities &= reflexes_.pausable;
    pauses_.add(record.last_bit + jitter_.on(reflexes_.pause_delay, Delay::pause_reaction),
                *pause_frame);
  }
  if (record.forwarded) {
    forward(record, frame);
  } else if (const Rule* rule = apply_rules(record)) {
    schedule_follow_up(*rule, record);
  }
  process_packet(record);
  backend_.wake();
  statistics_.count_received(record, pause_frame.has_value());
  publish(record, whole ? frame : Octets());
}

SoftEngine::QpEntry* SoftEngine::entry_of(Qpn qp) {
  const std::size_t index = Port::index_of(qp);
  const bool known =
      index < entries_.size() && entries_[index].open && entries_[index].number == qp;
  return known ? &entries_[index] : nullptr;
}

std::optional<Qpn> SoftEngine::connection_of(const Packet& packet) {
  if (entry_of(packet.destination_qp) == nullptr) return {};
  return packet.destination_qp;
}

bool SoftEngine::is_forwarded(Octets frame) const {
  if (!is_forwarding_) return false;
  const bool for_us = mac_at(frame, 0) == setup_.mac;
  const std::optional<Hairpin>& hosts = forwarding_.hairpin;
  if (!hosts) return !for_us && !is_mac_control(frame);
  const Mac source = mac_at(frame, 6);
  // Only an IP frame has a traffic class.
  return for_us && (source == hosts->first || source == hosts->second) && traffic_class_of(frame);
}

void SoftEngine::forward(Record& record, Octets frame) {
  const Rule* const rule = apply_rules(record);
  const std::uint8_t traffic_class = traffic_class_of(frame).value_or(0);
  ForwardedFrame transit{.at = record.last_bit + jitter_.on(forwarding_.latency),
                         .frame = workspace_.copy_of(frame),
                         .marked = record.marked,
                         .corrupted = record.corrupted,
                         .priority = priority_of(traffic_class),
                         .ecn_capable = (traffic_class & ecn::congested) != 0};
  if (const std::optional<Hairpin>& hosts = forwarding_.hairpin) {
    const Mac destination = mac_at(frame, 6) == hosts->second ? hosts->first : hosts->second;
    put_big_endian(std::span(transit.frame).first(6), number_of(destination));
    put_big_endian(std::span(transit.frame).subspan(6, 6), number_of(setup_.mac));
  }
  if (record.follow_up == FollowUp::answer) {
    schedule_follow_up(*rule, record);
  } else if (rule != nullptr) {
    // Copy the frame into a spare buffer from the workspace, so that nothing is allocated.
    Frame original = std::exchange(transit.frame, {});
    ForwardedFrame copy = transit;
    copy.frame = workspace_.copy_of(original);
    transit.frame = std::move(original);
    const Time until = copy.at += rule->after;
    hold(until, std::move(copy));
  }
  if (record.withheld()) {
    workspace_.give_back(std::move(transit.frame));
  } else {
    intake_.push_back(std::move(transit));
  }
}

void SoftEngine::pass_to_egress(ForwardedFrame transit) {
  egress_->queue_.enqueue(std::move(transit));
  egress_->backend_.wake();
}

void SoftEngine::schedule_follow_up(const Rule& rule, const Record& record) {
  const Time until = record.last_bit + rule.after;
  if (rule.follow_up() == FollowUp::answer) {
    if (!rule.answer.empty())
      hold(until, Outgoing{.frame = workspace_.copy_of(rule.answer), .due = until});
    return;
  }
  Record copy = record;
  copy.first_bit += rule.after;
  copy.last_bit = until;
  copy.copy = true;
  copy.dropped = false;
  copy.follow_up = FollowUp::none;
  hold(until, std::move(copy));
}

/// Passes a received packet to its connection's responder and train, unless a rule has stopped it.
void SoftEngine::process_packet(Record& record) {
  if (!record.connection || !record.packet) return;
  const Packet& packet = *record.packet;
  QpEntry& entry = entries_[Port::index_of(*record.connection)];
  if (packet.is_from_requester() && record.refused()) entry.responder.refuse(packet);
  if (!record.got_through()) return;
  if (packet.is_from_requester() || packet.kind() == PacketKind::response)
    answer_request(record, *record.connection, packet);
  if (entry.listening_train) apply_feedback(*entry.listening_train, packet, record.last_bit);
}

bool SoftEngine::has_room(std::size_t waiting, std::size_t capacity) {
  const bool full = setup_.bounded && waiting >= capacity;
  statistics_.counters.lost_reflexes += full ? 1 : 0;
  return !full;
}

void SoftEngine::answer_request(Record& record, Qpn qp, const Packet& request) {
  ResponseState& responder = entries_[Port::index_of(qp)].responder;
  const Connection& config = responder.connection();
  const Time time = record.last_bit;
  const bool marked = record.marked || request.is_marked();
  // The earliest time for the next CNP, if this QP shares its CNP interval with others.
  Time* const shared = marked ? shared_cnp_limit(config) : nullptr;
  const Response response = responder.respond(
      request, marked && (shared == nullptr || time >= *shared), time, reflexes_.cnp_interval);
  if (response.cnp && shared != nullptr) *shared = time + reflexes_.cnp_interval;
  record.order = response.order;

  const auto queue = [&](Source source, const Departure& answer) {
    Fifo<Departure>& waiting = answers_[source - acks];
    if (has_room(waiting.size(), Port::max_answers)) waiting.push_back(answer);
  };
  if (response.answer) {
    const PacketKind kind = response.answer->kind();
    const Duration ack_delay = kind == PacketKind::ack ? reflexes_.ack_delay : reflexes_.read_delay;
    const Duration delay = kind == PacketKind::nak ? jitter_.on(reflexes_.nak_delay, Delay::nak)
                                                   : jitter_.on(ack_delay, Delay::ack);
    const Departure answer{time + delay, qp, config.priority(), *response.answer};
    if (!config.serve_reads) {
      queue(kind == PacketKind::ack ? acks : naks, answer);
    } else if (has_room(reads_.waiting(), Port::max_answers)) {
      kind == PacketKind::response ? reads_.add(answer, {request.reth.length}, config.mtu)
                                   : reads_.add(answer);
    }
  }
  if (response.cnp)
    queue(cnps, cnp_for(qp, config.peer_qp, time + jitter_.on(reflexes_.cnp_delay, Delay::cnp)));
}

Time* SoftEngine::shared_cnp_limit(const Connection& config) {
  if (!hooks_.cnp_interval_key) return nullptr;
  return &next_cnp_[hooks_.cnp_interval_key(config.route.destination)];
}

void SoftEngine::apply_feedback(TrainId train, const Packet& answer, Time time) {
  const bool nak = answer.is_sequence_nak();
  const bool response = answer.kind() == PacketKind::response;
  if (!nak && !answer.is_ack() && !response) return;
  // An ACK or a response acknowledges its own PSN, and a NAK only those before it.
  if (trains_.has_window(train, response))
    window_updates_.push_back({time + Reflexes::window_delay, train, answer.psn + (nak ? 0 : 1)});
  const auto packet =
      nak ? trains_.rewind_point(train, answer.psn, reflexes_.recovery) : std::nullopt;
  if (packet && has_room(nak_rewinds_.size(), Port::max_trains)) {
    nak_rewinds_.push_back({TrainChange::Kind::rewind, train,
                            time + jitter_.on(reflexes_.rewind_delay, Delay::nak_reaction),
                            *packet});
  }
}

}  // namespace rocelab
