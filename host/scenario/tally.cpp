#include "scenario/tally.hpp"

#include "wire/ethernet.hpp"

namespace rocelab {
namespace {

Rate rate_of(Bytes bytes, Duration time) {
  return time > Duration::zero() ? Rate::of(bytes, time) : Rate();
}

}  // namespace

Tally::Tally(const Scenario& scenario, const std::vector<Circuit>& circuits, bool at_sender)
    : duration_(scenario.duration),
      at_sender_(at_sender),
      tester_sends_(scenario.play == Play::sender),
      latencies_(scenario.flows.size()) {
  Duration last_start{};
  for (const auto& [stream, sender, receiver] : circuits) {
    const Workload& workload = stream->workload;
    const std::uint64_t packets = workload.messages * workload.packets_per_message();
    qps_.push_back({stream, sender.first_psn, workload.packets_per_message(), packets,
                    Acknowledged(workload.verb, sender.first_psn, packets)});
    finite_ += stream->flow->endless ? 0 : 1;
    first_start_ = std::min(first_start_, stream->flow->start);
    last_start = std::max(last_start, stream->flow->start);
  }
  steady_from_ = last_start - first_start_ + scenario.warmup;
}

void Tally::take(const Sighting& sighting) {
  const Record& record = sighting.record;
  if (!sighting.qp || !record.packet) return;
  const Packet& packet = *record.packet;
  const Time first = first_frame_.value_or(record.first_bit);
  first_frame_ = first;
  const Duration time = record.last_bit - first;
  if (record.first_bit - first > duration_) return;
  ++sightings_;

  Qp& qp = qps_[*sighting.qp];
  const bool read = qp.stream->workload.verb == Verb::read;
  const bool request = sighting.forward && packet.asks();
  if (read ? !sighting.forward && packet.kind() == PacketKind::response : request) {
    qp.traffic.dropped += record.dropped ? 1 : 0;
    if ((read ? sighting.of_receiver : sighting.of_sender) && !record.copy)
      count_departure(qp, record, packet, time);
    if (read ? sighting.of_sender : sighting.of_receiver) count_arrival(qp, sighting, packet, time);
  }
  if (!sighting.of_sender) return;
  if (request && qp.reliable()) note_request(qp, record, packet);
  if (!sighting.passed()) return;
  qp.traffic.cnps += packet.is_cnp() ? 1 : 0;
  if (!sighting.forward && !packet.asks() && !packet.is_cnp())
    count_answer(qp, record, packet, time);
}

void Tally::count_departure(Qp& qp, const Record& record, const Packet& packet, Duration time) {
  const std::int64_t index = qp.index_of(packet.psn, qp.newest_sent);
  // On one arm, a ping-pong's echoes can look like its requests.
  if (index < 0 || std::cmp_greater_equal(index, qp.packets)) return;
  ++qp.traffic.packets;
  qp.traffic.retransmitted += index <= qp.newest_sent ? 1 : 0;
  qp.newest_sent = std::max(qp.newest_sent, index);
  if (packet.ack_request) qp.newest_asking = std::max(qp.newest_asking, index);
  qp.last_seen = time;
  qp.timeline.add(time - (record.last_bit - record.first_bit), ethernet::wire_bytes(record.length));
}

void Tally::count_arrival(Qp& qp, const Sighting& sighting, const Packet& packet, Duration time) {
  const Record& record = sighting.record;
  const std::int64_t index = qp.index_of(packet.psn, qp.newest_come);
  if (index < 0 || std::cmp_greater_equal(index, qp.packets)) return;
  qp.newest_come = std::max(qp.newest_come, index);
  qp.traffic.ce_marked += !record.copy && (record.marked || packet.is_marked()) ? 1 : 0;
  if (!sighting.passed()) return;
  const bool next = std::cmp_equal(index, qp.in_order);
  if (!next && qp.reliable()) return;
  qp.in_order = static_cast<std::uint64_t>(index) + 1;
  if (time >= steady_from_ && !steady_until_)
    qp.steady.count += is_atomic(qp.stream->workload.verb) ? 8 : packet.payload_bytes;
  if (qp.reliable()) return;

  const OpcodeInfo& opcode = info(packet.opcode);
  qp.whole = opcode.starts_message || (qp.whole && next);
  qp.traffic.messages += opcode.ends_message && qp.whole ? 1 : 0;
  qp.last_seen = time;
  if (qp.in_order == qp.packets) finish(qp, time);
}

void Tally::note_request(Qp& qp, const Record& record, const Packet& request) {
  qp.first_request = qp.first_request.value_or(record.first_bit);
  qp.traffic_class = qp.traffic_class.value_or(request.traffic_class);
  qp.sent_migreq0 = qp.sent_migreq0 || request.migreq0;
  if (!qp.acknowledged.awaits(request.psn)) return;
  const auto message =
      static_cast<std::uint64_t>(qp.acknowledged.index_of(request.psn)) / qp.packets_per_message;
  while (qp.traffic.messages + qp.begun.size() <= message) qp.begun.push_back(record.first_bit);
}

void Tally::note_shortage(Qp& qp, const Record& record, const Packet& rnr_nak) {
  if (!qp.first_request || !qp.acknowledged.awaits(rnr_nak.psn)) return;
  const auto taken =
      static_cast<std::uint64_t>(qp.acknowledged.index_of(rnr_nak.psn)) / qp.packets_per_message;
  if (!qp.shortage || qp.shortage->taken == taken)
    qp.shortage = {taken, record.first_bit - *qp.first_request, rnr_nak.aeth.syndrome};
}

void Tally::count_answer(Qp& qp, const Record& record, const Packet& answer, Duration time) {
  Traffic& traffic = qp.traffic;
  const bool nak = answer.kind() == PacketKind::nak;
  traffic.acks += answer.is_ack() || answer.opcode == Opcode::atomic_acknowledge ? 1 : 0;
  traffic.sequence_naks += answer.is_sequence_nak() ? 1 : 0;
  traffic.rnr_naks += nak && answer.aeth.is_rnr_nak() ? 1 : 0;
  if (nak && answer.aeth.is_rnr_nak()) note_shortage(qp, record, answer);
  traffic.fatal_naks += nak && answer.aeth.is_fatal() ? 1 : 0;
  // Responses are not acknowledged, so only their repetition shows that they were lost further on.
  if (qp.completion && !at_sender_ && answer.kind() == PacketKind::response && !record.copy &&
      answer.psn == qp.first_psn + (qp.packets - 1)) {
    qp.completion = time;
  }
  if (!qp.acknowledged.take(answer)) return;
  for (; traffic.messages < qp.acknowledged.count() / qp.packets_per_message; ++traffic.messages) {
    if (qp.begun.empty()) continue;
    latencies_[qp.stream->flow_index].add(record.last_bit - qp.begun.front());
    qp.begun.pop_front();
  }
  if (qp.acknowledged.all()) finish(qp, time);
}

void Tally::finish(Qp& qp, Duration time) {
  if (qp.completion || qp.stream->flow->endless) return;
  qp.completion = time;
  steady_until_ = std::min(steady_until_.value_or(time), time);
  ++completed_;
}

void Tally::add(std::size_t qp, const Traffic& traffic) {
  for (const TrafficField& field : traffic_fields())
    qps_[qp].traffic.*field.member += traffic.*field.member;
}

void Tally::complete_unreliable(std::size_t qp) {
  if (!qps_[qp].reliable() && qps_[qp].traffic.packets > 0) finish(qps_[qp], qps_[qp].last_seen);
}

/// The acknowledged payload, that of an unfinished message included. A device that sends may ask
/// for an ACK only at the end of a long message. If every ACK that it asked for has come, and
/// nothing was lost, the packets that have arrived in order since then count too.
Bytes Tally::delivered_bytes(const Qp& qp) const {
  const Workload& workload = qp.stream->workload;
  if (!qp.reliable()) return {qp.traffic.messages * workload.message_size.count};
  std::uint64_t packets = qp.acknowledged.count();
  const bool nothing_is_due =
      std::cmp_less(qp.newest_asking, packets) && std::cmp_equal(qp.in_order, qp.newest_come + 1);
  if (!tester_sends_ && !needs_response(workload.verb) && nothing_is_due)
    packets = std::max(packets, qp.in_order);
  return {packets / qp.packets_per_message * workload.message_size.count +
          packets % qp.packets_per_message * workload.mtu};
}

Figures Tally::figures_of(std::span<const Qp> qps, Duration end) const {
  Figures figures;
  Duration start = Duration::max();
  Duration last{};
  bool complete = true;
  bool endless = true;
  Bytes steady;
  double squares = 0;
  for (const Qp& qp : qps) {
    for (const TrafficField& field : traffic_fields())
      figures.*field.member += qp.traffic.*field.member;
    figures.bytes.count += delivered_bytes(qp).count;
    start = std::min(start, qp.stream->flow->start - first_start_);
    last = std::max(last, qp.completion.value_or(end));
    complete = complete && (qp.completion || qp.stream->flow->endless);
    endless = endless && qp.stream->flow->endless;
    steady.count += qp.steady.count;
    squares += static_cast<double>(qp.steady.count) * static_cast<double>(qp.steady.count);
  }
  if (complete && !endless) figures.completion = last;
  figures.goodput = rate_of(figures.bytes, last - start);
  if (const Duration span = steady_until_.value_or(end) - steady_from_; span > Duration::zero())
    figures.steady_goodput = Rate::of(steady, span);
  const auto sum = static_cast<double>(steady.count);
  if (squares > 0) figures.fairness = sum * sum / (static_cast<double>(qps.size()) * squares);
  return figures;
}

void Tally::report(RunResult& result, Duration end) const {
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
  LatencySummary all;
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
