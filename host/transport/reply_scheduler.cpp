#include "transport/reply_scheduler.hpp"

#include <algorithm>

#include "wire/ethernet.hpp"

namespace rocelab {

ReplyScheduler::ReplyScheduler(Port& port)
    : port_(port),
      retry_timer_(port.clock(), [this] { retry_blocked(); }),
      records_(port.listen([this](const Record& record) {
        if (record.sent() && !record.copy && record.connection && record.packet &&
            !record.packet->is_from_requester()) {
          on_sent(*record.connection, record, *record.packet);
        }
      })) {}

void ReplyScheduler::send(Train reply) {
  const Qpn qpn = reply.connection;
  Qp& qp = qps_.find_or_emplace(qpn);
  qp.waiting.push_back(std::move(reply));
  if (qp.waiting.size() == 1) start_waiting(qpn, qp);
}

void ReplyScheduler::limit(Qpn qp, Rate rate, Time at) {
  Qp& limited = qps_.find_or_emplace(qp);
  limited.rate = rate < port_.rate() ? std::optional(rate) : std::nullopt;
  if (!limited.active.empty() && limited.active.back().exclusive)
    port_.repace(limited.active.back().train, limited.rate ? Pace(rate) : LineRate(), at);
}

void ReplyScheduler::remove(Qpn qp) {
  const Qp* const found = qps_.find(qp);
  if (found == nullptr) return;
  for (const ActiveReply& reply : found->active) port_.stop(reply.train, port_.clock().now());
  qps_.erase(qp);
}

void ReplyScheduler::on_sent(Qpn qpn, const Record& record, const Packet& packet) {
  Qp* const found = qps_.find(qpn);
  if (found == nullptr) return;
  Qp& qp = *found;
  const auto reply = std::ranges::find_if(qp.active, [&](const ActiveReply& each) {
    return each.last_psn == packet.psn && each.kind == packet.kind();
  });
  if (reply == qp.active.end()) return;
  if (reply->exclusive && qp.rate)
    qp.next_read = record.first_bit + qp.rate->time_of(ethernet::wire_bytes(record.length));
  port_.stop(reply->train, port_.clock().now());
  const bool was_exclusive = reply->exclusive;
  qp.active.erase(reply);
  if (was_exclusive) start_waiting(qpn, qp);
}

void ReplyScheduler::start_waiting(Qpn qpn, Qp& qp) {
  for (; !qp.waiting.empty() && (qp.active.empty() || !qp.active.back().exclusive);
       qp.waiting.pop_front()) {
    if (!port_.has_room_for_train()) {
      blocked_.push_back(qpn);
      if (!retry_timer_.is_set()) retry_timer_.set(port_.clock().now() + 1us);
      return;
    }
    start_reply(qp, qp.waiting.front());
  }
}

void ReplyScheduler::start_reply(Qp& qp, Train& reply) {
  // The RTL may reorder trains that are due within 25 ns of each other, so keep them further apart.
  const Duration gap = port_.resolution() > Duration::zero() ? Duration(30ns) : Duration(1);
  const PacketKind kind = reply.verb != Verb::acknowledge ? PacketKind::response
                          : reply.aeth.is_ack()           ? PacketKind::ack
                                                          : PacketKind::nak;
  const bool read = reply.verb == Verb::read_response;
  // Start the reply after those that it must not overtake. `newest` is the latest start of its own
  // kind. `others` is that of the ACKs and NAKs for a response, and of the responses otherwise.
  Time& newest = kind == PacketKind::ack ? qp.ack : kind == PacketKind::nak ? qp.nak : qp.response;
  const Time others = kind == PacketKind::response ? std::max(qp.ack, qp.nak) : qp.response;
  reply.start = newest = std::max(
      {reply.start, port_.clock().now(), newest + gap, others + gap, read ? qp.next_read : Time()});
  reply.ack_last = false;
  if (read && qp.rate) reply.pace = *qp.rate;
  const std::uint32_t packets =
      read ? packets_in(reply.message_size, port_.connection(reply.connection).mtu) : 1;
  qp.active.push_back({.train = port_.start(reply),
                       .kind = kind,
                       .last_psn = reply.first_psn + (packets - 1),
                       .exclusive = packets > 1 || (read && qp.rate)});
}

void ReplyScheduler::retry_blocked() {
  for (const Qpn qpn : std::exchange(blocked_, {})) {
    if (Qp* const found = qps_.find(qpn)) start_waiting(qpn, *found);
  }
}

}  // namespace rocelab
