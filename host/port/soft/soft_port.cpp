#include "port/soft/soft_port.hpp"

#include "wire/ethernet.hpp"
#include "wire/frame.hpp"

namespace rocelab {
namespace {

// Two cycles of the RTL, so that both engines call the same frames late.
constexpr Duration lateness_allowed{6206};

template <typename Queue>
Time head_time(const Queue& queue) {
  return queue.empty() ? end_of_time : queue.front().at;
}

template <typename Queue>
auto pop(Queue& queue) {
  auto head = std::move(queue.front());
  queue.pop_front();
  return head;
}

}  // namespace

SoftPort::SoftPort(Scheduler& clock, Link& link, const PortSetup& setup, Jitter jitter)
    : Port(clock, setup), link_(link), jitter_(jitter), timer_(clock, [this] { work(); }) {
  link_.on_arrival([this](const Arrival& arrival) { receive(arrival); });
}

SoftPort::~SoftPort() { link_.on_arrival({}); }

void SoftPort::apply_connection(Qpn qp, const std::optional<Connection>& connection) {
  entries_.resize(std::max(entries_.size(), index_of(qp) + 1));
  Entry& entry = entries_[index_of(qp)];
  if (connection) {
    entry = {connection->route, connection->peer_qp, ResponseState(*connection), std::nullopt};
  } else {
    entry.responder.reset();
  }
}

void SoftPort::apply_rule(std::size_t /*index*/, const Rule& rule) { rules_.emplace_back(rule); }

void SoftPort::apply_train(TrainId id, const Running& running) {
  const Train& train = running.train;
  trains_.start(id, train, running.shape, connection(train.connection));
  if (train.listens()) entries_[index_of(train.connection)].listening_train = id;
  set_timer();
}

void SoftPort::apply_change(const TrainChange& change, const Running& /*running*/) {
  host_changes_.push_back(change);
  set_timer();
}

void SoftPort::apply_raw(Frame frame, Time at) {
  raw_.push_back({at, std::move(frame)});
  set_timer();
}

void SoftPort::apply_rules(Record& record, Qpn qp, const Packet& packet) {
  for (RuleCounter& counter : rules_) {
    if (!counter.fires_on(record.direction, qp, packet)) continue;
    (counter.rule().action == Action::drop ? record.dropped : record.marked) = true;
  }
}

void SoftPort::receive(const Arrival& arrival) {
  Record record{.direction = Direction::received,
                .number = counters_.received++,
                .first_bit = arrival.first_bit,
                .last_bit = arrival.last_bit,
                .length = arrival.frame.size(),
                .bad_fcs = arrival.bad_fcs};
  const std::optional<ParsedFrame> parsed = parse_frame(arrival.frame);
  const bool connected = parsed && info(parsed->packet.opcode).connected;
  if (parsed) {
    record.packet = parsed->packet;
    record.bad_icrc = !parsed->icrc_ok;
  }
  if (!connected || keeps_whole_frames())
    record.bytes.assign(arrival.frame.begin(), arrival.frame.end());
  counters_.bad_fcs += record.bad_fcs ? 1 : 0;
  counters_.bad_icrc += record.bad_icrc ? 1 : 0;

  if (parsed && connected && !record.bad_fcs && !record.bad_icrc &&
      parsed->route.destination_mac == mac()) {
    const Packet& packet = parsed->packet;
    const Qpn qp = packet.destination_qp;
    const std::size_t index = index_of(qp);
    if (index < entries_.size() && entries_[index].responder && qp_at(index) == qp) {
      record.connection = qp;
      apply_rules(record, qp, packet);
      const std::optional<TrainId> train = entries_[index].listening_train;
      if (!record.dropped && packet.is_data()) answer_request(record, qp, packet);
      if (!record.dropped && train) steer_train(*train, packet, record.last_bit);
      set_timer();
    }
  }
  deliver(record);
}

void SoftPort::answer_request(Record& record, Qpn qp, const Packet& request) {
  Entry& entry = entries_[index_of(qp)];
  if (!entry.responder) return;
  const Reflexes& armed = reflexes();
  const Time time = record.last_bit;
  const Response response = entry.responder->respond(request, record.marked || request.is_marked(),
                                                     time, armed.cnp_interval);
  record.order = response.order;
  if (response.acknowledgement) {
    const bool ack = response.acknowledgement->is_ack();
    const Duration delay = jitter_.on(ack ? armed.ack_delay : armed.nak_delay);
    queue_answer(ack ? acks : naks, {time + delay, qp, *response.acknowledgement});
  }
  if (response.cnp) {
    const Packet cnp{.opcode = Opcode::cnp,
                     .destination_qp = entry.peer_qp,
                     .traffic_class = armed.cnp_traffic_class};
    queue_answer(cnps, {time + jitter_.on(armed.cnp_delay), qp, cnp});
  }
}

void SoftPort::queue_answer(AnswerQueue queue, const Departure& answer) {
  if (bounded() && answers_[queue].size() >= most_answers) {
    ++counters_.lost_reflexes;
  } else {
    answers_[queue].push_back(answer);
  }
}

void SoftPort::steer_train(TrainId train, const Packet& acknowledgement, Time time) {
  const Psn psn = acknowledgement.psn;
  const Time resume = time + Reflexes::window_delay;
  if (acknowledgement.is_ack()) trains_.acknowledge(train, psn + 1, resume);
  if (!acknowledgement.is_sequence_nak()) return;
  if (const auto packet = trains_.rewind_point(train, psn, reflexes().recovery)) {
    nak_rewinds_.push_back({train, time + jitter_.on(reflexes().rewind_delay), packet});
  }
  trains_.acknowledge(train, psn, resume);
}

void SoftPort::set_timer() {
  Time frame = std::min(trains_.next_due(), head_time(raw_));
  for (const auto& queue : answers_) frame = std::min(frame, head_time(queue));
  const Time next =
      std::min({std::max(frame, wire_free_), head_time(host_changes_), head_time(nak_rewinds_)});
  if (next == end_of_time) {
    timer_.clear();
  } else {
    timer_.set(next);
  }
}

void SoftPort::work() {
  const Time now = clock().now();
  for (auto* changes : {&host_changes_, &nak_rewinds_}) {
    while (head_time(*changes) <= now) trains_.apply(pop(*changes));
  }
  if (wire_free_ <= now) {
    auto* const answers =
        std::ranges::find_if(answers_, [&](const auto& queue) { return head_time(queue) <= now; });
    if (answers != answers_.end()) {
      transmit_packet(pop(*answers));
    } else if (head_time(raw_) <= now) {
      RawFrame raw = pop(raw_);
      transmit({}, std::move(raw.frame), raw.at);
    } else if (trains_.next_due() <= now) {
      transmit_packet(trains_.take(now));
    }
  }
  set_timer();
}

void SoftPort::transmit_packet(Departure departure) {
  Record record{.connection = departure.connection};
  apply_rules(record, departure.connection, departure.packet);
  if (record.marked) departure.packet.traffic_class |= ecn::congested;
  record.packet = departure.packet;
  Frame frame = build_frame(entries_[index_of(departure.connection)].route, departure.packet);
  transmit(std::move(record), std::move(frame), departure.at);
}

void SoftPort::transmit(Record record, Frame frame, Time due) {
  const Time now = clock().now();
  record.number = departures_++;
  record.length = frame.size();
  record.first_bit = now;
  record.last_bit = now + ethernet::first_to_last_bit(frame.size(), rate());
  record.late = now - due > lateness_allowed;
  if (!record.dropped) {
    ++counters_.sent;
    wire_free_ = now + rate().time_of(ethernet::wire_bytes(frame.size()));
    link_.transmit(std::move(frame));
  }
  deliver(record);
}

}  // namespace rocelab
