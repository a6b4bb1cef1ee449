#include "roles/replier.hpp"

#include <algorithm>

#include "wire/ethernet.hpp"

namespace rocelab {

Replier::Replier(Port& port)
    : port_(port),
      retry_(port.clock(), [this] { feed_starved(); }),
      records_(port.listen([this](const Record& record) {
        if (record.sent() && !record.copy && record.connection && record.packet &&
            !record.packet->asks()) {
          on_sent(*record.connection, record, *record.packet);
        }
      })) {}

void Replier::send(Train reply) {
  const Qpn number = reply.connection;
  Qp& qp = qps_.find_or_emplace(number);
  qp.waiting.push_back(std::move(reply));
  if (qp.waiting.size() == 1) launch_waiting(number, qp);
}

void Replier::limit(Qpn qp, Rate rate, Time at) {
  Qp& limited = qps_.find_or_emplace(qp);
  limited.rate = rate < port_.rate() ? std::optional(rate) : std::nullopt;
  if (!limited.flying.empty() && limited.flying.back().alone)
    port_.repace(limited.flying.back().train, limited.rate ? Pace(rate) : LineRate(), at);
}

void Replier::forget(Qpn qp) {
  const Qp* const found = qps_.find(qp);
  if (found == nullptr) return;
  for (const Flight& flight : found->flying) port_.stop(flight.train, port_.clock().now());
  qps_.erase(qp);
}

void Replier::on_sent(Qpn number, const Record& record, const Packet& packet) {
  Qp* const found = qps_.find(number);
  if (found == nullptr) return;
  Qp& qp = *found;
  const auto flight = std::ranges::find_if(qp.flying, [&](const Flight& each) {
    return each.last == packet.psn && each.kind == packet.kind();
  });
  if (flight == qp.flying.end()) return;
  if (flight->alone && qp.rate)
    qp.rate_allows = record.first_bit + qp.rate->time_of(ethernet::wire_bytes(record.length));
  port_.stop(flight->train, port_.clock().now());
  const bool held_others = flight->alone;
  qp.flying.erase(flight);
  if (held_others) launch_waiting(number, qp);
}

void Replier::launch_waiting(Qpn number, Qp& qp) {
  for (; !qp.waiting.empty() && (qp.flying.empty() || !qp.flying.back().alone);
       qp.waiting.pop_front()) {
    if (!port_.has_room_for_train()) {
      starved_.push_back(number);
      if (!retry_.is_set()) retry_.set(port_.clock().now() + 1us);
      return;
    }
    launch(qp, qp.waiting.front());
  }
}

void Replier::launch(Qp& qp, Train& reply) {
  // The RTL may swap trains that are due within 25 ns of each other.
  const Duration apart = port_.resolution() > Duration::zero() ? Duration(30ns) : Duration(1);
  const PacketKind kind = reply.verb != Verb::acknowledge ? PacketKind::response
                          : reply.aeth.is_ack()           ? PacketKind::ack
                                                          : PacketKind::nak;
  const bool read = reply.verb == Verb::read_response;
  Time& newest = kind == PacketKind::ack ? qp.ack : kind == PacketKind::nak ? qp.nak : qp.response;
  const Time behind = kind == PacketKind::response ? std::max(qp.ack, qp.nak) : qp.response;
  reply.start = newest = std::max({reply.start, port_.clock().now(), newest + apart, behind + apart,
                                   read ? qp.rate_allows : Time()});
  reply.ack_last = false;
  if (read && qp.rate) reply.pace = *qp.rate;
  const std::uint32_t packets =
      read ? packets_in(reply.message_size, port_.connection(reply.connection).mtu) : 1;
  qp.flying.push_back({.train = port_.start(reply),
                       .kind = kind,
                       .last = reply.first_psn + (packets - 1),
                       .alone = packets > 1 || (read && qp.rate)});
}

void Replier::feed_starved() {
  for (const Qpn number : std::exchange(starved_, {})) {
    if (Qp* const found = qps_.find(number)) launch_waiting(number, *found);
  }
}

}  // namespace rocelab
