#include "roles/responder.hpp"

#include <fmt/core.h>

namespace rocelab {

// NOLINTNEXTLINE(modernize-pass-by-value): callers keep theirs
Responder::Responder(Port& port, const Personality& personality, Jitter jitter)
    : port_(port),
      personality_(personality),
      jitter_(jitter),
      replier_(port),
      records_(port.listen([this](const Record& record) { on_record(record); })) {}

void Responder::accept(Qpn qp, const Access& access, Answering answering,
                       std::optional<Rate> limit) {
  const bool by_host = answering == Answering::host;
  std::unique_ptr<RateControl> rate;
  if (by_host) {
    for (const Trait delay : {Trait::receiver_ack_delay, Trait::receiver_nak_delay})
      personality_.host_reaction(delay, port_.round_trip());
    const Rate most = limit.value_or(port_.rate());
    replier_.limit(qp, most, Time());
    if (access.reads) {
      rate =
          RateControl::make(port_, personality_, jitter_, [this, qp, most](Rate allowed, Time at) {
            replier_.limit(qp, std::min(allowed, most), at);
          });
    }
  }
  paces_reads_ = paces_reads_ || rate;
  qps_.emplace(qp, Qp{std::move(rate),
                      answering,
                      {port_.connection(qp), access, personality_.tuning,
                       personality_.at<Flag>(Trait::receiver_acks_duplicates).set}});
  set_reflexes(qp, !by_host, !by_host && access.reads);
}

void Responder::set_reflexes(Qpn qp, bool answer, bool serve_reads) {
  const auto ever = [&](Trait trait) { return personality_.get<Duration>(trait).has_value(); };
  Connection connection = port_.connection(qp);
  connection.acknowledge = answer && ever(Trait::receiver_ack_delay);
  connection.nak_gaps = answer && ever(Trait::receiver_nak_delay);
  connection.serve_reads = serve_reads;
  connection.notify_marks = ever(Trait::receiver_cnp_delay);
  port_.connect(qp, connection);
}

void Responder::remove(Qpn qp) {
  qps_.erase(qp);
  replier_.forget(qp);
}

std::optional<std::string> Responder::failure(Qpn qp) const {
  const Qp* const found = qps_.find(qp);
  const auto syndrome = found == nullptr ? std::nullopt : found->rules.failure();
  if (!syndrome) return {};
  return fmt::format("a request {}, and drew NAK {:#04x}",
                     syndrome == Aeth::access_error ? "had a wrong key or address" : "was invalid",
                     *syndrome);
}

void Responder::on_record(const Record& record) {
  if (!record.connection || !record.packet) return;
  const Packet& packet = *record.packet;
  const bool request = record.received() && packet.asks();
  Qp* const found = request || paces_reads_ ? qps_.find(*record.connection) : nullptr;
  if (found == nullptr) return;
  Qp& qp = *found;
  if (request) {
    on_request(*record.connection, qp, record, packet);
  } else if (qp.rate && (record.sent() ? packet.kind() == PacketKind::response && !record.copy
                                       : record.got_through())) {
    qp.rate->take(record, packet);
  }
}

void Responder::on_request(Qpn number, Qp& qp, const Record& record, const Packet& request) {
  if (record.refused()) qp.rules.refuse(request);
  if (!record.got_through()) return;
  auto [reply, message] = qp.rules.take(record, request);
  const bool fatal = reply && reply->aeth.is_fatal();
  const std::optional<Duration> not_ready =
      reply && reply->aeth.is_rnr_nak() ? std::optional(reply->aeth.rnr_wait()) : std::nullopt;
  if (fatal && qp.answering == Answering::reflex) set_reflexes(number, false, false);
  if (reply && (fatal || qp.answering == Answering::host)) {
    const std::optional<Duration> delay = personality_.get<Duration>(
        reply->aeth.is_ack() ? Trait::receiver_ack_delay : Trait::receiver_nak_delay);
    reply->connection = number;
    reply->start = record.last_bit + jitter_.on(delay.value_or(Duration()));
    if (delay) replier_.send(std::move(*reply));
  }
  if (not_ready) not_ready_.tell(*not_ready);
  if (message) messages_.tell(number, *message);
}

}  // namespace rocelab
