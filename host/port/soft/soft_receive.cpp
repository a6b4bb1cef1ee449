// What the software engine does with a frame that comes in.

#include "port/soft/soft_engine.hpp"
#include "wire/ethernet.hpp"
#include "wire/frame.hpp"

namespace rocelab {
namespace {

Mac mac_at(Octets frame, std::size_t at) { return Mac{big_endian(frame.subspan(at, 6))}; }

}  // namespace

void SoftEngine::receive(std::span<const Arrival> arrivals) {
  for (const Arrival& arrival : arrivals) {
    const bool watched = forwards_ || has_rules(Path::received) || recording_.check_payloads ||
                         recording_.received.has(PacketKind::data);
    if (watched || arrival.bad_fcs || !take_plain(arrival.frame)) examine(arrival);
  }
}

/// Most frames are intact data in order that asks for nothing. Returns false, having changed
/// nothing, for any other.
bool SoftEngine::take_plain(Octets frame) {
  const std::optional<Envelope> envelope = open_frame(frame);
  if (!envelope || frame.size() < ethernet::shortest || frame.size() > ethernet::longest)
    return false;
  const OpcodeInfo& opcode = info(envelope->opcode());
  const bool plain = opcode.kind == PacketKind::data && !envelope->ack_request() &&
                     service_of(envelope->opcode()) == Service::rc &&
                     (envelope->traffic_class() & ecn::congested) != ecn::congested;
  Entry* const entry = entry_of(envelope->destination_qp());
  if (!plain || entry == nullptr || mac_at(frame, 0) != setup_.mac || !envelope->icrc_ok() ||
      !entry->responder.take_in_order(envelope->psn(), opcode.ends_message))
    return false;
  ++statistics_.counters.received;
  statistics_.counters.received_bytes += frame.size();
  return true;
}

void SoftEngine::examine(const Arrival& arrival) {
  const Octets frame = arrival.frame;
  Record record{.direction = Direction::received,
                .first_bit = arrival.first_bit,
                .last_bit = arrival.last_bit,
                .length = frame.size(),
                .bad_fcs = arrival.bad_fcs};
  const bool sound = is_sound(record);
  record.forwarded = sound && is_forwarded(frame);
  if (const std::optional<ParsedFrame> parsed = parse_frame(frame)) {
    const PacketKind kind = parsed->packet.kind();
    record.packet = parsed->packet;
    record.bad_icrc = !parsed->icrc_ok && !quirks_.ignores_icrc;
    const bool intact = sound && !record.bad_icrc;
    record.bad_payload = intact && recording_.check_payloads &&
                         (kind == PacketKind::data || kind == PacketKind::response) &&
                         !holds_pattern(frame, *parsed);
    if (intact && !record.forwarded && kind != PacketKind::other &&
        parsed->route.destination_mac == setup_.mac) {
      record.connection = connection_of(parsed->packet);
    }
  }
  const bool whole = recording_.received.has(record.kind()) && frame.size() <= ethernet::longest &&
                     (recording_.whole_frames || record.kind() == PacketKind::other);

  std::optional<Pause> paused = sound ? parse_pause(frame) : std::nullopt;
  if (paused && has_room(pauses_.waiting(), Port::most_waiting)) {
    paused->priorities &= reflexes_.pausable;
    pauses_.add(record.last_bit + jitter_.on(reflexes_.pause_delay), *paused);
  }
  if (record.forwarded) {
    forward(record, frame);
  } else if (const Rule* rule = apply_rules(record)) {
    follow_up(*rule, record);
  }
  hear(record);
  shell_.wake();
  statistics_.count_received(record, paused.has_value());
  publish(record, whole ? frame : Octets());
}

SoftEngine::Entry* SoftEngine::entry_of(Qpn qp) {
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
  if (!forwards_) return false;
  const bool for_us = mac_at(frame, 0) == setup_.mac;
  const std::optional<Hairpin>& hosts = forwarding_.hairpin;
  if (!hosts) return !for_us && !is_mac_control(frame);
  const Mac source = mac_at(frame, 6);
  return for_us && (source == hosts->first || source == hosts->second) && traffic_class_of(frame);
}

void SoftEngine::forward(Record& record, Octets frame) {
  const Rule* const rule = apply_rules(record);
  const std::uint8_t traffic_class = traffic_class_of(frame).value_or(0);
  Parcel parcel{.at = record.last_bit + jitter_.on(forwarding_.latency),
                .frame = workspace_.copy_of(frame),
                .marked = record.marked,
                .corrupted = record.corrupted,
                .priority = priority_of(traffic_class),
                .ecn_capable = (traffic_class & ecn::congested) != 0};
  if (const std::optional<Hairpin>& hosts = forwarding_.hairpin) {
    const Mac destination = mac_at(frame, 6) == hosts->second ? hosts->first : hosts->second;
    put_big_endian(std::span(parcel.frame).first(6), number_of(destination));
    put_big_endian(std::span(parcel.frame).subspan(6, 6), number_of(setup_.mac));
  }
  if (record.sequel == Sequel::answer) {
    follow_up(*rule, record);
  } else if (rule != nullptr) {
    Frame original = std::exchange(parcel.frame, {});
    Parcel copy = parcel;
    copy.frame = workspace_.copy_of(original);
    parcel.frame = std::move(original);
    const Time until = copy.at += rule->after;
    hold(until, std::move(copy));
  }
  if (record.withheld()) {
    workspace_.give_back(std::move(parcel.frame));
  } else {
    intake_.push_back(std::move(parcel));
  }
}

void SoftEngine::pass_on(Parcel parcel) {
  egress_->queue_.enter(std::move(parcel));
  egress_->shell_.wake();
}

void SoftEngine::follow_up(const Rule& rule, const Record& record) {
  const Time until = record.last_bit + rule.after;
  if (rule.sequel() == Sequel::answer) {
    if (!rule.answer.empty())
      hold(until, Outgoing{.frame = workspace_.copy_of(rule.answer), .due = until});
    return;
  }
  Record copy = record;
  copy.first_bit += rule.after;
  copy.last_bit = until;
  copy.copy = true;
  copy.dropped = false;
  copy.sequel = Sequel::none;
  hold(until, std::move(copy));
}

void SoftEngine::hear(Record& record) {
  if (!record.connection || !record.packet) return;
  const Packet& packet = *record.packet;
  Entry& entry = entries_[Port::index_of(*record.connection)];
  if (packet.asks() && record.refused()) entry.responder.refuse(packet);
  if (!record.got_through()) return;
  if (packet.asks() || packet.kind() == PacketKind::response)
    answer_request(record, *record.connection, packet);
  if (entry.listening_train) steer_train(*entry.listening_train, packet, record.last_bit);
}

bool SoftEngine::has_room(std::size_t waiting, std::size_t most) {
  const bool full = setup_.bounded && waiting >= most;
  statistics_.counters.lost_reflexes += full ? 1 : 0;
  return !full;
}

void SoftEngine::answer_request(Record& record, Qpn qp, const Packet& request) {
  ResponseState& responder = entries_[Port::index_of(qp)].responder;
  const Connection& terms = responder.connection();
  const Reflexes& armed = reflexes_;
  const Time time = record.last_bit;
  const bool marked = record.marked || request.is_marked();
  Time* const shared = marked ? shared_cnp_limit(terms) : nullptr;
  const Response response = responder.respond(
      request, marked && (shared == nullptr || time >= *shared), time, armed.cnp_interval);
  if (response.cnp && shared != nullptr) *shared = time + armed.cnp_interval;
  record.order = response.order;

  const auto queue = [&](Source source, const Departure& answer) {
    Fifo<Departure>& waiting = answers_[source - acks];
    if (has_room(waiting.size(), Port::most_answers)) waiting.push_back(answer);
  };
  if (response.answer) {
    const PacketKind kind = response.answer->kind();
    const Duration delay = kind == PacketKind::ack   ? armed.ack_delay
                           : kind == PacketKind::nak ? armed.nak_delay
                                                     : armed.read_delay;
    const Departure answer{time + jitter_.on(delay), qp, terms.priority(), *response.answer};
    if (!terms.serve_reads) {
      queue(kind == PacketKind::ack ? acks : naks, answer);
    } else if (has_room(reads_.waiting(), Port::most_answers)) {
      kind == PacketKind::response ? reads_.add(answer, {request.reth.length}, terms.mtu)
                                   : reads_.add(answer);
    }
  }
  if (response.cnp) queue(cnps, cnp_for(qp, terms.peer_qp, time + jitter_.on(armed.cnp_delay)));
}

Time* SoftEngine::shared_cnp_limit(const Connection& terms) {
  using enum Quirks::CnpLimit;
  if (quirks_.cnp_limit == each_qp) return nullptr;
  return &next_cnp_[quirks_.cnp_limit == whole_port ? IpAddress() : terms.route.destination];
}

void SoftEngine::steer_train(TrainId train, const Packet& answer, Time time) {
  const bool nak = answer.is_sequence_nak();
  const bool response = answer.kind() == PacketKind::response;
  if (!nak && !answer.is_ack() && !response) return;
  if (trains_.has_window(train, response))
    openings_.push_back({time + Reflexes::window_delay, train, answer.psn + (nak ? 0 : 1)});
  const auto packet =
      nak ? trains_.rewind_point(train, answer.psn, reflexes_.recovery) : std::nullopt;
  if (packet && has_room(nak_rewinds_.size(), Port::most_trains)) {
    nak_rewinds_.push_back(
        {TrainChange::Kind::rewind, train, time + jitter_.on(reflexes_.rewind_delay), *packet});
  }
}

}  // namespace rocelab
