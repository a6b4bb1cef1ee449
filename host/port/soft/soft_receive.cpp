// What the software engine does with a frame that comes in.

#include "port/soft/soft_port.hpp"
#include "wire/ethernet.hpp"
#include "wire/frame.hpp"

namespace rocelab {
namespace {

Mac mac_at(Octets frame, std::size_t at) { return Mac{big_endian(frame.subspan(at, 6))}; }

}  // namespace

void SoftPort::receive(const Arrival& arrival) {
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
    record.bad_payload = intact && recording().check_payloads &&
                         (kind == PacketKind::data || kind == PacketKind::response) &&
                         !holds_pattern(frame, *parsed);
    if (intact && !record.forwarded && kind != PacketKind::other &&
        parsed->route.destination_mac == mac()) {
      record.connection = connection_of(parsed->packet);
    }
  }
  if (recording().received.has(record.kind()) && frame.size() <= ethernet::longest &&
      (recording().whole_frames || record.kind() == PacketKind::other)) {
    record.bytes.assign(frame.begin(), frame.end());
  }

  std::optional<Pause> paused = sound ? parse_pause(frame) : std::nullopt;
  if (paused && has_room(pauses_.waiting(), most_waiting)) {
    paused->priorities &= reflexes().pausable;
    pauses_.add(record.last_bit + jitter_.on(reflexes().pause_delay), *paused);
  }
  if (record.forwarded) {
    forward(record, frame);
  } else if (const Rule* rule = apply_rules(record)) {
    follow_up(*rule, record);
  }
  hear(record);
  set_timer();
  statistics_.count_received(record, paused.has_value());
  publish(record);
}

std::optional<Qpn> SoftPort::connection_of(const Packet& packet) const {
  const std::size_t index = index_of(packet.destination_qp);
  if (index >= entries_.size() || !entries_[index].responder ||
      qp_at(index) != packet.destination_qp)
    return {};
  return packet.destination_qp;
}

bool SoftPort::is_forwarded(Octets frame) const {
  if (!forwards_) return false;
  const bool for_us = mac_at(frame, 0) == mac();
  const std::optional<Hairpin>& hosts = forwarding_.hairpin;
  if (!hosts) return !for_us && !is_mac_control(frame);
  const Mac source = mac_at(frame, 6);
  return for_us && (source == hosts->first || source == hosts->second) && traffic_class_of(frame);
}

void SoftPort::forward(Record& record, Octets frame) {
  const Rule* const rule = apply_rules(record);
  const std::uint8_t traffic_class = traffic_class_of(frame).value_or(0);
  Parcel parcel{.at = record.last_bit + jitter_.on(forwarding_.latency),
                .frame = Frame(frame.begin(), frame.end()),
                .marked = record.marked,
                .corrupted = record.corrupted,
                .priority = priority_of(traffic_class),
                .ecn_capable = (traffic_class & ecn::congested) != 0};
  if (const std::optional<Hairpin>& hosts = forwarding_.hairpin) {
    const Mac destination = mac_at(frame, 6) == hosts->second ? hosts->first : hosts->second;
    put_big_endian(std::span(parcel.frame).first(6), number_of(destination));
    put_big_endian(std::span(parcel.frame).subspan(6, 6), number_of(mac()));
  }
  if (record.sequel == Sequel::answer) {
    follow_up(*rule, record);
  } else if (rule != nullptr) {
    Parcel copy = parcel;
    const Time until = copy.at += rule->after;
    hold(until, std::move(copy));
  }
  if (!record.withheld()) intake_.push_back(std::move(parcel));
}

void SoftPort::pass_on(Parcel parcel) {
  egress_->queue_.enter(std::move(parcel));
  egress_->set_timer();
}

void SoftPort::follow_up(const Rule& rule, const Record& record) {
  const Time until = record.last_bit + rule.after;
  if (rule.sequel() == Sequel::answer) {
    if (!rule.answer.empty()) hold(until, Outgoing{.frame = rule.answer, .due = until});
    return;
  }
  Record copy = record;
  copy.first_bit += rule.after;
  copy.last_bit = until;
  copy.copy = true;
  copy.dropped = false;
  copy.sequel = Sequel::none;
  copy.bytes.clear();
  hold(until, std::move(copy));
}

void SoftPort::hear(Record& record) {
  if (!record.connection || !record.packet) return;
  const Packet& packet = *record.packet;
  Entry& entry = entries_[index_of(*record.connection)];
  if (packet.asks() && record.refused() && entry.responder) entry.responder->refuse(packet);
  if (!record.got_through()) return;
  if (packet.asks() || packet.kind() == PacketKind::response)
    answer_request(record, *record.connection, packet);
  if (entry.listening_train) steer_train(*entry.listening_train, packet, record.last_bit);
}

bool SoftPort::has_room(std::size_t waiting, std::size_t most) {
  const bool full = bounded() && waiting >= most;
  statistics_.counters.lost_reflexes += full ? 1 : 0;
  return !full;
}

void SoftPort::answer_request(Record& record, Qpn qp, const Packet& request) {
  std::optional<ResponseState>& responder = entries_[index_of(qp)].responder;
  if (!responder) return;
  const Connection& terms = responder->connection();
  const Reflexes& armed = reflexes();
  const Time time = record.last_bit;
  const bool marked = record.marked || request.is_marked();
  Time* const shared = marked ? shared_cnp_limit(terms) : nullptr;
  const Response response = responder->respond(
      request, marked && (shared == nullptr || time >= *shared), time, armed.cnp_interval);
  if (response.cnp && shared != nullptr) *shared = time + armed.cnp_interval;
  record.order = response.order;

  const auto queue = [&](Source source, const Departure& answer) {
    std::deque<Departure>& waiting = answers_[source - acks];
    if (has_room(waiting.size(), most_answers)) waiting.push_back(answer);
  };
  if (response.answer) {
    const PacketKind kind = response.answer->kind();
    const Duration delay = kind == PacketKind::ack   ? armed.ack_delay
                           : kind == PacketKind::nak ? armed.nak_delay
                                                     : armed.read_delay;
    const Departure answer{time + jitter_.on(delay), qp, terms.priority(), *response.answer};
    if (!terms.serve_reads) {
      queue(kind == PacketKind::ack ? acks : naks, answer);
    } else if (has_room(reads_.waiting(), most_answers)) {
      kind == PacketKind::response ? reads_.add(answer, {request.reth.length}, terms.mtu)
                                   : reads_.add(answer);
    }
  }
  if (response.cnp) queue(cnps, cnp_for(qp, terms.peer_qp, time + jitter_.on(armed.cnp_delay)));
}

Time* SoftPort::shared_cnp_limit(const Connection& terms) {
  using enum Quirks::CnpLimit;
  if (quirks_.cnp_limit == each_qp) return nullptr;
  return &next_cnp_[quirks_.cnp_limit == whole_port ? IpAddress() : terms.route.destination];
}

void SoftPort::steer_train(TrainId train, const Packet& answer, Time time) {
  const bool nak = answer.is_sequence_nak();
  const bool response = answer.kind() == PacketKind::response;
  if (!nak && !answer.is_ack() && !response) return;
  if (trains_.has_window(train, response))
    openings_.push_back({time + Reflexes::window_delay, train, answer.psn + (nak ? 0 : 1)});
  const auto packet =
      nak ? trains_.rewind_point(train, answer.psn, reflexes().recovery) : std::nullopt;
  if (packet && has_room(nak_rewinds_.size(), most_trains)) {
    nak_rewinds_.push_back(
        {TrainChange::Kind::rewind, train, time + jitter_.on(reflexes().rewind_delay), *packet});
  }
}

}  // namespace rocelab
