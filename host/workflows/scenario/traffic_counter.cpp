#include "workflows/scenario/traffic_counter.hpp"

#include "wire/ethernet.hpp"

namespace rocelab {

TrafficCounter::TrafficCounter(const Scenario& scenario, const std::vector<QpPair>& qp_pairs,
                               bool at_sender)
    : duration_(scenario.duration),
      at_sender_(at_sender),
      tester_sends_(scenario.play == Play::sender),
      latencies_(scenario.flows.size()) {
  Duration last_start{};
  for (const auto& [stream, sender, receiver] : qp_pairs) {
    const Workload& workload = stream->workload;
    const std::uint64_t packets = workload.messages * workload.packets_per_message();
    qps_.push_back({stream, sender.first_psn, workload.packets_per_message(), packets,
                    AckTracker(workload.verb, sender.first_psn, packets)});
    finite_qps_ += stream->flow->endless ? 0 : 1;
    first_start_ = std::min(first_start_, stream->flow->start);
    last_start = std::max(last_start, stream->flow->start);
  }
  steady_from_ = last_start - first_start_ + scenario.warmup;
}

void TrafficCounter::take(const Observation& observed) {
  const Record& record = observed.record;
  if (!observed.qp || !record.packet) return;
  const Packet& packet = *record.packet;
  const Time first = first_frame_.value_or(record.first_bit);
  first_frame_ = first;
  const Duration time = record.last_bit - first;
  if (record.first_bit - first > duration_) return;
  ++packets_seen_;

  Qp& qp = qps_[*observed.qp];
  const bool is_read = qp.stream->workload.verb == Verb::read;
  const bool is_request = observed.forward && packet.is_from_requester();
  // The payload travels in the responses of a READ, and in the requests of any other verb.
  if (is_read ? !observed.forward && packet.kind() == PacketKind::response : is_request) {
    qp.traffic.dropped += record.dropped ? 1 : 0;
    if ((is_read ? observed.receiver_view : observed.sender_view) && !record.copy)
      count_departure(qp, record, packet, time);
    if (is_read ? observed.sender_view : observed.receiver_view)
      count_arrival(qp, observed, packet, time);
  }
  if (!observed.sender_view) return;
  if (is_request && qp.reliable()) note_request(qp, record, packet);
  if (!observed.passed()) return;
  qp.traffic.cnps += packet.is_cnp() ? 1 : 0;
  if (!observed.forward && !packet.is_from_requester() && !packet.is_cnp())
    count_answer(qp, record, packet, time);
}

void TrafficCounter::count_departure(Qp& qp, const Record& record, const Packet& packet,
                                     Duration time) {
  const std::int64_t index = qp.index_of(packet.psn, qp.newest_sent);
  // When the tester is in line on a single port, a ping-pong's replies can look like its requests.
  if (index < 0 || std::cmp_greater_equal(index, qp.total_packets)) return;
  ++qp.traffic.packets;
  qp.traffic.retransmitted += index <= qp.newest_sent ? 1 : 0;
  // Go-back-N follows a retransmission with the next packet. Selective repeat skips ahead.
  qp.lone_retransmissions += qp.went_back && index > qp.last_sent + 1 ? 1 : 0;
  qp.went_back = index <= std::exchange(qp.last_sent, index);
  qp.newest_sent = std::max(qp.newest_sent, index);
  if (packet.ack_request) qp.newest_ack_request = std::max(qp.newest_ack_request, index);
  qp.last_seen = time;
  qp.timeline.add(time - (record.last_bit - record.first_bit), ethernet::wire_bytes(record.length));
}

void TrafficCounter::count_arrival(Qp& qp, const Observation& observed, const Packet& packet,
                                   Duration time) {
  const Record& record = observed.record;
  const std::int64_t index = qp.index_of(packet.psn, qp.newest_arrived);
  if (index < 0 || std::cmp_greater_equal(index, qp.total_packets)) return;
  qp.never_arrived += std::max(index - qp.newest_arrived - 1, 0L) + (observed.passed() ? 0 : 1);
  qp.newest_arrived = std::max(qp.newest_arrived, index);
  qp.traffic.ce_marked += !record.copy && (record.marked || packet.is_marked()) ? 1 : 0;
  if (!observed.passed()) return;
  const bool in_sequence = std::cmp_equal(index, qp.next_expected);
  if (!in_sequence && qp.reliable()) return;
  qp.next_expected = static_cast<std::uint64_t>(index) + 1;
  if (time >= steady_from_ && !steady_until_)
    qp.steady_bytes.count += is_atomic(qp.stream->workload.verb) ? 8 : packet.payload_bytes;
  if (qp.reliable()) return;

  const OpcodeInfo& opcode = info(packet.opcode);
  qp.message_intact = opcode.starts_message || (qp.message_intact && in_sequence);
  qp.traffic.messages += opcode.ends_message && qp.message_intact ? 1 : 0;
  qp.last_seen = time;
  if (qp.next_expected == qp.total_packets) finish(qp, time);
}

void TrafficCounter::note_request(Qp& qp, const Record& record, const Packet& request) {
  qp.first_request = qp.first_request.value_or(record.first_bit);
  qp.traffic_class = qp.traffic_class.value_or(request.traffic_class);
  qp.sent_migreq0 = qp.sent_migreq0 || request.migreq0;
  if (!qp.acknowledged.awaits(request.psn)) return;
  const auto message =
      static_cast<std::uint64_t>(qp.acknowledged.index_of(request.psn)) / qp.packets_per_message;
  // Record a start time for this message, and for any earlier one that has none yet.
  while (qp.traffic.messages + qp.message_starts.size() <= message)
    qp.message_starts.push_back(record.first_bit);
}

void TrafficCounter::note_shortage(Qp& qp, const Record& record, const Packet& rnr_nak) {
  if (!qp.first_request || !qp.acknowledged.awaits(rnr_nak.psn)) return;
  const auto accepted =
      static_cast<std::uint64_t>(qp.acknowledged.index_of(rnr_nak.psn)) / qp.packets_per_message;
  // Keep only the first shortage. A further RNR NAK of the same message extends its duration.
  if (!qp.shortage || qp.shortage->accepted_messages == accepted)
    qp.shortage = {accepted, record.first_bit - *qp.first_request, rnr_nak.aeth.syndrome};
}

void TrafficCounter::count_answer(Qp& qp, const Record& record, const Packet& answer,
                                  Duration time) {
  Traffic& traffic = qp.traffic;
  const bool nak = answer.kind() == PacketKind::nak;
  traffic.acks += answer.is_ack() || answer.opcode == Opcode::atomic_acknowledge ? 1 : 0;
  traffic.sequence_naks += answer.is_sequence_nak() ? 1 : 0;
  traffic.rnr_naks += nak && answer.aeth.is_rnr_nak() ? 1 : 0;
  if (nak && answer.aeth.is_rnr_nak()) note_shortage(qp, record, answer);
  traffic.fatal_naks += nak && answer.aeth.is_fatal() ? 1 : 0;
  // READ responses are not acknowledged. If the last one passes again, it must have been lost
  // beyond the observation point, so the QP completes later than was recorded.
  if (qp.completion && !at_sender_ && answer.kind() == PacketKind::response && !record.copy &&
      answer.psn == qp.first_psn + (qp.total_packets - 1)) {
    qp.completion = time;
  }
  if (!qp.acknowledged.take(answer)) return;
  // A receiver that keeps packets past a gap acknowledges some that were not counted on arrival.
  if (const std::uint64_t acknowledged = qp.acknowledged.count(); acknowledged > qp.next_expected) {
    const std::uint64_t kept = acknowledged - std::exchange(qp.next_expected, acknowledged);
    if (time >= steady_from_ && !steady_until_)
      qp.steady_bytes.count +=
          kept * qp.stream->workload.message_size.count / qp.packets_per_message;
  }
  // Count each message that this answer completes, and record its latency.
  for (; traffic.messages < qp.acknowledged.count() / qp.packets_per_message; ++traffic.messages) {
    if (qp.message_starts.empty()) continue;
    latencies_[qp.stream->flow_index].add(record.last_bit - qp.message_starts.front());
    qp.message_starts.pop_front();
  }
  if (qp.acknowledged.all()) finish(qp, time);
}

void TrafficCounter::finish(Qp& qp, Duration time) {
  if (qp.completion || qp.stream->flow->endless) return;
  qp.completion = time;
  steady_until_ = std::min(steady_until_.value_or(time), time);
  ++completed_qps_;
}

void TrafficCounter::add(std::size_t qp, const Traffic& traffic) {
  for (const TrafficField& field : traffic_fields())
    qps_[qp].traffic.*field.member += traffic.*field.member;
}

void TrafficCounter::complete_unreliable(std::size_t qp) {
  if (!qps_[qp].reliable() && qps_[qp].traffic.packets > 0) finish(qps_[qp], qps_[qp].last_seen);
}

/// The acknowledged payload, including that of an unfinished message. A sending DUT may request an
/// ACK only at the end of a long message. So if every requested ACK has arrived and nothing was
/// lost, the packets that have since arrived in order count too.
Bytes TrafficCounter::delivered_bytes(const Qp& qp) const {
  const Workload& workload = qp.stream->workload;
  if (!qp.reliable()) return {qp.traffic.messages * workload.message_size.count};
  std::uint64_t packets = qp.acknowledged.count();
  const bool no_ack_pending = std::cmp_less(qp.newest_ack_request, packets) &&
                              std::cmp_equal(qp.next_expected, qp.newest_arrived + 1);
  if (!tester_sends_ && !needs_response(workload.verb) && no_ack_pending)
    packets = std::max(packets, qp.next_expected);
  return {packets / qp.packets_per_message * workload.message_size.count +
          packets % qp.packets_per_message * workload.mtu};
}

Figures TrafficCounter::figures_of(std::span<const Qp> qps, Duration end) const {
  Figures figures;
  Duration start = Duration::max();
  Duration last_end{};
  bool complete = true;
  bool all_endless = true;
  Bytes steady;
  double square_sum = 0;
  for (const Qp& qp : qps) {
    for (const TrafficField& field : traffic_fields())
      figures.*field.member += qp.traffic.*field.member;
    figures.bytes.count += delivered_bytes(qp).count;
    start = std::min(start, qp.stream->flow->start - first_start_);
    last_end = std::max(last_end, qp.completion.value_or(end));
    complete = complete && (qp.completion || qp.stream->flow->endless);
    all_endless = all_endless && qp.stream->flow->endless;
    steady.count += qp.steady_bytes.count;
    square_sum +=
        static_cast<double>(qp.steady_bytes.count) * static_cast<double>(qp.steady_bytes.count);
  }
  if (complete && !all_endless) figures.completion = last_end;
  if (last_end > start) figures.goodput = Rate::of(figures.bytes, last_end - start);
  if (const Duration span = steady_until_.value_or(end) - steady_from_; span > Duration::zero())
    figures.steady_goodput = Rate::of(steady, span);
  const auto sum = static_cast<double>(steady.count);
  // Jain's index of the QPs' steady bytes x: (sum of x)^2 / (n * sum of x^2).
  if (square_sum > 0) figures.fairness = sum * sum / (static_cast<double>(qps.size()) * square_sum);
  return figures;
}

void TrafficCounter::report(RunResult& result, Duration end) const {
  if (complete()) {
    end = {};
    for (const Qp& qp : qps_) end = std::max(end, qp.completion.value_or(Duration()));
  }
  result.elapsed = end;
  result.step = Timeline::step_for(end);
  for (const Qp& qp : qps_) {
    result.qps.push_back({figures_of({&qp, 1}, end), qp.stream->flow_index, qp.timeline.rates(end),
                          qp.sent_migreq0, qp.shortage, qp.traffic_class});
    result.qps.back().fairness.reset();
  }
  const auto resends_what_arrived = [](const Qp& qp) {
    return qp.lone_retransmissions > 2 * std::max(qp.never_arrived, 1L);
  };
  if (std::ranges::any_of(qps_, resends_what_arrived)) {
    result.notes.emplace_back(
        "The sender uses selective repeat, but the receiver dropped the packets past a gap, so "
        "each "
        "of those cost a NAK or a timeout of its own. Give the receiver out_of_order = \"keep\", "
        "or "
        "the sender go-back-N.");
  }
  LatencySummary all;
  // The QPs are in the order of their flows, so each flow takes its own from the front of `rest`.
  std::span<const Qp> rest(qps_);
  for (const LatencySummary& latencies : latencies_) {
    const std::size_t count = rest.front().stream->flow->qps();
    result.flows.emplace_back(figures_of(rest.first(count), end)).latency = latencies.percentiles();
    rest = rest.subspan(count);
    all.add(latencies);
  }
  result.totals = figures_of(qps_, end);
  result.totals.latency = all.percentiles();
}

}  // namespace rocelab
