#include "transport/requester.hpp"

#include "transport/requester_qp.hpp"

namespace rocelab {

Requester::Requester(Port& port, const NicBehaviour& behaviour, Jitter jitter,
                     std::function<Duration()> lag)
    : port_(port),
      behaviour_(behaviour),
      jitter_(jitter),
      lag_(std::move(lag)),
      read_gap_reaction_(behaviour.read_gap_reaction.on(port)),
      qps_(std::make_unique<QpTable<Qp>>()),
      records_(port.listen([this](const Record& record) {
        // Keep only the requests that were sent and the answers that were received.
        if (!record.connection || !record.packet ||
            record.sent() != record.packet->is_from_requester())
          return;
        if (Qp* const qp = qps_->find(*record.connection)) on_record(record, *record.packet, *qp);
      })) {
  // This call only checks that the Port can keep the reaction time, and throws if not.
  behaviour.cnp_reaction.on(port);
}

Requester::~Requester() = default;

void Requester::on_record(const Record& record, const Packet& packet, Qp& qp) {
  qp.on_record(record, packet);
  if (!packet.is_cnp() || !record.got_through() || !behaviour_.shares_cnps) return;
  for (Qp* const other : qps_in_order_) {
    if (other != &qp && behaviour_.shares_cnps(qp.peer, other->peer))
      other->on_shared_cnp(record, packet);
  }
}

void Requester::share_line(Time at) {
  if (!behaviour_.share_line) return;
  std::vector<Qp*> sending;
  std::vector<Demand> demands;
  for (Qp* const qp : qps_in_order_) {
    if (const std::optional<Demand> demand = qp->demand()) {
      sending.push_back(qp);
      demands.push_back(*demand);
    }
  }
  const std::vector<Rate> limits = behaviour_.share_line(demands, port_.rate());
  for (std::size_t index = 0; index < sending.size(); ++index)
    sending[index]->limit_to(limits[index], at);
}

void Requester::stall_other_qps(Time from) {
  if (!behaviour_.stall_for_recovery) return;
  const std::optional<Duration> stall = behaviour_.stall_for_recovery(recovering_qps_);
  if (!stall) return;
  const Time until = from + jitter_.on(*stall);
  for (Qp* const qp : qps_in_order_) qp->stall(until);
}

void Requester::post(Train train, unsigned timeout_code) {
  Qp& qp = qps_->find_or_emplace(train.connection, *this);
  qp.post(std::move(train), timeout_code);
}

void Requester::cancel(Qpn qp, Time at) {
  if (Qp* const found = qps_->find(qp)) found->end(at);
}

void Requester::remove(Qpn qp) {
  cancel(qp, port_.clock().now());
  std::erase(qps_in_order_, qps_->find(qp));
  qps_->erase(qp);
}

const Requester::Status& Requester::status(Qpn qp) const {
  static const Status idle;
  const Qp* const found = qps_->find(qp);
  return found == nullptr ? idle : found->status;
}

}  // namespace rocelab
