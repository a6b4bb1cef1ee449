#include "connect/request_refuser.hpp"

#include "wire/frame.hpp"

namespace rocelab {

RequestRefuser::RequestRefuser(Port& port, const Route& route, std::uint8_t traffic_class,
                               const std::vector<QpKey>& own, const std::vector<QpKey>& peers)
    : port_(port),
      route_(route),
      traffic_class_(traffic_class),
      records_(port.listen([this](const Record& record) { on_record(record); })) {
  for (std::size_t index = 0; index < own.size(); ++index)
    ends_[peers[index].qp] = {own[index].qp, peers[index].ip};
}

void RequestRefuser::on_record(const Record& record) {
  // A sender of READs heeds only a NAK for its oldest, and most have 16 outstanding.
  constexpr std::size_t remembered = 32;
  if (!record.received() || !record.packet || !record.packet->asks()) return;
  const auto found = ends_.find(record.packet->destination_qp);
  if (found == ends_.end()) return;
  latest_.emplace_back(&found->second, record.packet->psn);
  if (latest_.size() > remembered) latest_.pop_front();
}

void RequestRefuser::refuse() {
  for (const auto& [ends, psn] : latest_) {
    route_.source = ends->peer_address;
    const Packet nak{.opcode = Opcode::acknowledge,
                     .destination_qp = ends->host_qp,
                     .psn = psn,
                     .traffic_class = traffic_class_,
                     .aeth = {.syndrome = Aeth::operational_error}};
    port_.send(build_frame(route_, nak), port_.clock().now());
  }
}

}  // namespace rocelab
