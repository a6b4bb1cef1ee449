#include "transport/responder.hpp"

#include <fmt/core.h>

namespace rocelab {

// NOLINTNEXTLINE(modernize-pass-by-value): callers keep theirs
Responder::Responder(Port& port, const NicBehaviour& behaviour, Jitter jitter)
    : port_(port),
      behaviour_(behaviour),
      jitter_(jitter),
      replies_(port),
      coalescer_(port, replies_, behaviour.ack_coalescing),
      records_(port.listen([this](const Record& record) { on_record(record); })) {}

void Responder::accept(Qpn qp, const Access& access, Answering answering,
                       std::optional<Rate> limit) {
  const bool by_host = answering == Answering::host;
  std::unique_ptr<RateControl> rate;
  if (by_host) {
    // These two calls only check that the Port can keep the delays, and throw if not.
    behaviour_.ack_delay.on(port_);
    behaviour_.nak_delay.on(port_);
    const Rate cap = limit.value_or(port_.rate());
    replies_.limit(qp, cap, Time());
    if (access.reads) {
      rate = RateControl::make(port_, behaviour_, jitter_, [this, qp, cap](Rate allowed, Time at) {
        replies_.limit(qp, std::min(allowed, cap), at);
      });
    }
  }
  serves_reads_ = serves_reads_ || (by_host && access.reads);
  qps_.emplace(qp, Qp{std::move(rate), answering, {port_.connection(qp), access, behaviour_}});
  set_reflexes(qp, !by_host, !by_host && access.reads);
}

void Responder::set_reflexes(Qpn qp, bool answer, bool serve_reads) {
  Connection connection = port_.connection(qp);
  connection.acknowledge = answer && behaviour_.ack_delay.wanted;
  connection.nak_gaps = answer && behaviour_.nak_delay.wanted;
  connection.serve_reads = serve_reads;
  connection.notify_marks = behaviour_.notifies_marks;
  port_.connect(qp, connection);
}

void Responder::remove(Qpn qp) {
  qps_.erase(qp);
  coalescer_.remove(qp);
  replies_.remove(qp);
}

std::optional<std::string> Responder::failure(Qpn qp) const {
  const Qp* const found = qps_.find(qp);
  const auto syndrome = found == nullptr ? std::nullopt : found->protocol.failure();
  if (!syndrome) return {};
  return fmt::format("a request {}, and was answered with NAK {:#04x}",
                     syndrome == Aeth::access_error ? "had a wrong key or address" : "was invalid",
                     *syndrome);
}

void Responder::on_record(const Record& record) {
  if (!record.connection || !record.packet) return;
  const Packet& packet = *record.packet;
  const bool is_request = record.received() && packet.is_from_requester();
  Qp* const found = is_request || serves_reads_ ? qps_.find(*record.connection) : nullptr;
  if (found == nullptr) return;
  Qp& qp = *found;
  if (is_request) {
    on_request(*record.connection, qp, record, packet);
    return;
  }
  const bool is_own_response =
      record.sent() && packet.kind() == PacketKind::response && !record.copy;
  if (is_own_response) qp.protocol.on_response_sent(packet.psn);
  // Rate control sees the responses that this QP sends, and the answers and CNPs that it gets.
  if (qp.rate && (record.sent() ? is_own_response : record.got_through()))
    qp.rate->on_record(record, packet);
}

void Responder::on_request(Qpn qpn, Qp& qp, const Record& record, const Packet& request) {
  if (record.refused()) qp.protocol.refuse(request);
  if (!record.got_through()) return;
  auto [reply, message, released] = qp.protocol.receive(record, request);
  const bool fatal = reply && reply->aeth.is_fatal();
  const std::optional<Duration> rnr_wait =
      reply && reply->aeth.is_rnr_nak() ? std::optional(reply->aeth.rnr_wait()) : std::nullopt;
  if (fatal && qp.answering == Answering::reflex) set_reflexes(qpn, false, false);
  if (reply && (fatal || qp.answering == Answering::host)) {
    const bool is_ack = reply->aeth.is_ack();
    const std::optional<Duration> delay =
        (is_ack ? behaviour_.ack_delay : behaviour_.nak_delay).wanted;
    reply->connection = qpn;
    reply->start =
        record.last_bit + jitter_.on(delay.value_or(Duration()), is_ack ? Delay::ack : Delay::nak);
    if (delay) coalescer_.send(std::move(*reply));
  }
  if (rnr_wait) not_ready_.notify(*rnr_wait);
  if (message) messages_.notify(qpn, *message);
  for (const Message& later : released) messages_.notify(qpn, later);
}

}  // namespace rocelab
