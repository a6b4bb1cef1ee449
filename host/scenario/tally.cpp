#include "scenario/tally.hpp"

namespace rocelab {

namespace {

bool shows(const Record& record, const Rule& rule) {
  switch (rule.action) {
    case Action::drop: return record.dropped;
    case Action::mark: return record.marked;
    case Action::corrupt: return record.corrupted;
    default: return record.sequel == rule.sequel();
  }
}

}  // namespace

Traffic& Traffic::operator+=(const Traffic& other) {
  messages += other.messages;
  bytes.count += other.bytes.count;
  packets += other.packets;
  retransmitted += other.retransmitted;
  dropped += other.dropped;
  ce_marked += other.ce_marked;
  acks += other.acks;
  sequence_naks += other.sequence_naks;
  cnps += other.cnps;
  timeouts += other.timeouts;
  return *this;
}

Tally::Tally(Port& port, Direction data, Duration duration)
    : data_(data),
      duration_(duration),
      records_(port.listen([this](const Record& record) { on_record(record); })) {}

void Tally::add_qp(Qpn qp, Psn first_psn, std::size_t flow, const Workload& workload) {
  const std::uint32_t packets = packets_in(workload.message_size, workload.mtu);
  progress_.emplace(qp, Progress{qps_.size(), Acknowledged(first_psn, workload.messages * packets),
                                 packets, workload.message_size});
  qps_.push_back({.flow = flow});
}

void Tally::add_event(const Rule& rule) {
  events_.emplace_back(rule);
  event_hits_.push_back(0);
}

void Tally::on_record(const Record& record) {
  if (!record.connection || !record.packet) return;
  const auto found = progress_.find(*record.connection);
  if (found == progress_.end()) return;
  const Time first = first_frame_.value_or(record.first_bit);
  first_frame_ = first;
  if (record.first_bit - first > duration_) return;

  // The engine's own flag must agree, so a hit is what happened and not what was planned.
  for (std::size_t index = 0; index < events_.size(); ++index) {
    if (events_[index].fires_on(record) && shows(record, events_[index].rule()))
      ++event_hits_[index];
  }
  if (record.direction == data_) {
    count_data(found->second, record, *record.packet);
  } else if (record.got_through()) {
    count_answer(found->second, *record.packet, record.last_bit - first);
  }
}

void Tally::count_data(Progress& progress, const Record& record, const Packet& packet) {
  if (!packet.is_data() || record.copy) return;
  Traffic& traffic = qps_[progress.index].traffic;
  const std::int64_t index = progress.acknowledged.index_of(packet.psn);
  ++traffic.packets;
  traffic.retransmitted += index <= progress.newest_packet ? 1 : 0;
  traffic.dropped += record.dropped ? 1 : 0;
  traffic.ce_marked += record.marked || packet.is_marked() ? 1 : 0;
  progress.newest_packet = std::max(progress.newest_packet, index);
}

void Tally::count_answer(Progress& progress, const Packet& packet, Duration elapsed) {
  QpResult& result = qps_[progress.index];
  Traffic& traffic = result.traffic;
  traffic.acks += packet.is_ack() ? 1 : 0;
  traffic.sequence_naks += packet.is_sequence_nak() ? 1 : 0;
  traffic.cnps += packet.is_cnp() ? 1 : 0;
  if (packet.opcode != Opcode::acknowledge || !progress.acknowledged.take(packet)) return;
  traffic.messages = progress.acknowledged.count() / progress.packets_per_message;
  traffic.bytes = {traffic.messages * progress.message_size.count};
  if (progress.acknowledged.all()) {
    result.completion = elapsed;
    ++completed_;
  }
}

}  // namespace rocelab
