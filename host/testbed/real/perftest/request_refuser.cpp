#include "testbed/real/perftest/request_refuser.hpp"

#include "wire/frame.hpp"

namespace rocelab {

RequestRefuser::RequestRefuser(Port& port, const Route& route, std::uint8_t traffic_class,
                               const std::vector<QpKey>& host_keys, const std::vector<QpKey>& peers)
    : port_(port),
      route_(route),
      traffic_class_(traffic_class),
      subscription_(port.listen([this](const Record& record) { on_record(record); })) {
  for (std::size_t index = 0; index < host_keys.size(); ++index)
    ends_[peers[index].qp] = {host_keys[index].qp, peers[index].ip};
}

void RequestRefuser::on_record(const Record& record) {
  // A READ requester acts only on a NAK for its oldest request, and most NICs have 16 outstanding.
  constexpr std::size_t max_recent_requests = 32;
  if (!record.received() || !record.packet || !record.packet->is_from_requester()) return;
  const auto found = ends_.find(record.packet->destination_qp);
  if (found == ends_.end()) return;
  recent_requests_.emplace_back(&found->second, record.packet->psn);
  if (recent_requests_.size() > max_recent_requests) recent_requests_.pop_front();
}

void RequestRefuser::refuse() {
  for (const auto& [ends, psn] : recent_requests_) {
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
