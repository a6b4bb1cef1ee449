#include "roles/requester.hpp"

#include <fmt/core.h>

namespace rocelab {

Requester::Qp::Qp(Requester& owner, const Train& posted, const TrainShape& shape)
    : train(owner.port_.start(posted)),
      packets_per_message(shape.packets_per_message()),
      acknowledged(posted.first_psn, shape.packets()),
      timer(owner.port_.clock(), [this, &owner] { owner.on_timeout(*this); }) {}

Requester::Requester(Port& port, const Personality& personality, Jitter jitter,
                     std::function<Duration()> lag)
    : port_(port),
      personality_(personality),
      jitter_(jitter),
      lag_(std::move(lag)),
      records_(port.listen([this](const Record& record) { on_record(record); })) {
  Reflexes reflexes = port.reflexes();
  reflexes.rewind_delay =
      personality.get<Duration>(Trait::sender_nak_reaction).value_or(reflexes.rewind_delay);
  reflexes.recovery =
      static_cast<Recovery>(std::get<Choice>(personality[Trait::sender_recovery]).index);
  port.arm(reflexes);
}

void Requester::post(Train train, unsigned timeout_code) {
  train.rewind_on_nak = personality_.get<Duration>(Trait::sender_nak_reaction).has_value();
  auto qp = std::make_unique<Qp>(
      *this, train, TrainShape(train, port_.connection(train.connection), port_.rate()));
  const std::optional<Duration> timeout = personality_.get<Duration>(Trait::sender_ack_timeout);
  if (timeout && timeout_code != 0) {
    const Int128 scaled = (Int128{timeout->count()} << timeout_code) >> standard_timeout_code;
    qp->timeout =
        Duration(static_cast<std::int64_t>(std::min<Int128>(scaled, Duration(240h).count())));
  }
  qps_[train.connection] = std::move(qp);
  ++active_;
}

void Requester::cancel(Qpn qp, Time at) { end(*qps_.at(qp), at); }

void Requester::remove(Qpn qp) {
  if (const auto entry = qps_.extract(qp)) end(*entry.mapped(), port_.clock().now());
}

void Requester::end(Qp& qp, Time at) {
  if (!qp.train) return;
  port_.stop(*qp.train, at);
  qp.train.reset();
  qp.timer.clear();
  --active_;
}

void Requester::on_record(const Record& record) {
  if (!record.connection || !record.packet) return;
  const auto found = qps_.find(*record.connection);
  if (found == qps_.end() || !found->second->train) return;
  Qp& qp = *found->second;
  const Packet& packet = *record.packet;

  if (record.sent() && packet.ack_request) {
    // A packet that a rule dropped counts too: the sender cannot know that it was lost.
    qp.awaited = std::max(qp.awaited, qp.acknowledged.index_of(packet.psn) + 1);
    const bool outstanding = qp.awaited > static_cast<std::int64_t>(qp.acknowledged.count());
    if (outstanding && !qp.timer.is_set()) start_timer(qp, record.last_bit);
  } else if (record.received() && record.got_through() && packet.opcode == Opcode::acknowledge) {
    on_acknowledgement(qp, packet, record.last_bit);
  }
}

void Requester::on_acknowledgement(Qp& qp, const Packet& packet, Time time) {
  const bool progress = qp.acknowledged.take(packet);
  const auto acknowledged = static_cast<std::int64_t>(qp.acknowledged.count());
  if (progress) {
    qp.retries_spent = 0;
    qp.timer.clear();
    if (qp.awaited > acknowledged) start_timer(qp, time);
  }
  if (qp.acknowledged.all()) {
    qp.status.complete = true;
    end(qp, time);
    return;
  }
  const bool stale = qp.acknowledged.index_of(packet.psn) != acknowledged;
  if (packet.is_ack() || packet.aeth.is_rnr_nak() || stale) return;

  if (!packet.is_sequence_nak()) {
    qp.status.failure = fmt::format("the responder ended the QP with NAK {:#04x} for PSN {}",
                                    packet.aeth.syndrome, packet.psn.value());
    end(qp, time);
  } else if (personality_.get<Duration>(Trait::sender_nak_reaction) &&
             (progress || spend_retry(qp))) {
    // The reflex is resending, and the first of those packets to ask for an ACK starts the timer.
    qp.awaited = acknowledged;
    qp.timer.clear();
  }
}

void Requester::start_timer(Qp& qp, Time from) {
  if (!qp.timeout) return;
  qp.expiry = from + jitter_.on(*qp.timeout);
  qp.timer.set(qp.expiry);
}

void Requester::on_timeout(Qp& qp) {
  if (const Time lagged = qp.expiry + (lag_ ? lag_() : Duration::zero());
      lagged > port_.clock().now()) {
    qp.timer.set(lagged);
    return;
  }
  ++qp.status.timeouts;
  if (!spend_retry(qp) || !qp.train) return;
  std::uint64_t packet = qp.acknowledged.count();
  qp.awaited = static_cast<std::int64_t>(packet);
  if (port_.reflexes().recovery == Recovery::go_back_0) packet -= packet % qp.packets_per_message;
  port_.rewind(*qp.train, packet, port_.earliest(1));
}

bool Requester::spend_retry(Qp& qp) {
  const std::optional<Count> limit = personality_.get<Count>(Trait::sender_retry_count);
  if (!limit || qp.retries_spent++ < limit->number) return true;
  qp.status.failure = fmt::format("packet {} was still unacknowledged after {} retries",
                                  qp.acknowledged.count(), limit->number);
  end(qp, port_.clock().now());
  return false;
}

}  // namespace rocelab
