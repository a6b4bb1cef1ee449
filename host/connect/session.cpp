#include "connect/session.hpp"

namespace rocelab {

Connection connection_to(const QpKey& peer, Mac peer_mac, const QpKey& own, const Port& port,
                         const Workload& workload) {
  // The source port only spreads flows over equal paths; it must stay the same for a QP.
  const auto entropy = static_cast<std::uint16_t>(0xc000 | Port::index_of(own.qp));
  return {.route = {.source_mac = port.mac(),
                    .destination_mac = peer_mac,
                    .vlan = workload.vlan,
                    .source = own.ip,
                    .destination = peer.ip,
                    .udp_source_port = entropy},
          .peer_qp = peer.qp,
          .traffic_class = workload.traffic_class,
          .mtu = workload.mtu,
          .expected_psn = peer.first_psn};
}

Train train_of(const Workload& workload, const QpKey& own, const QpKey& peer, Time start) {
  return {.connection = own.qp,
          .verb = workload.verb,
          .first_psn = own.first_psn,
          .messages = workload.messages,
          .message_size = workload.message_size,
          .address = peer.address,
          .rkey = peer.rkey,
          .start = start,
          .pace = workload.pace};
}

Session::Session(Rig& rig, const Workload& workload) : port_(rig.port(0)), workload_(workload) {
  Host& host = rig.host();
  host.check(workload);
  const Mac peer_mac = host.mac();

  std::vector<QpKey> own;
  own.reserve(workload.qps);
  for (std::uint32_t index = 0; index < workload.qps; ++index) {
    // The tester keeps no memory, so any address and key will do.
    own.push_back({.qp = port_.open(),
                   .first_psn = workload.first_psn.value_or(Psn(0)),
                   .rkey = 0x1000 + index,
                   .address = std::uint64_t{index + 1} << 32,
                   .ip = rig.address(0, workload.ip)});
  }
  job_ = host.start(workload, own);
  for (std::size_t index = 0; index < own.size(); ++index) {
    const QpKey& peer = job_->keys().at(index);
    port_.connect(own[index].qp, connection_to(peer, peer_mac, own[index], port_, workload));
    const Psn first_psn = workload.role == Role::sender ? peer.first_psn : own[index].first_psn;
    qps_.push_back({own[index].qp, first_psn, peer});
  }
}

Session::~Session() {
  for (const Qp& qp : qps_) port_.close(qp.local);
}

Train Session::train(const Qp& qp, Time start) const {
  return train_of(workload_, {.qp = qp.local, .first_psn = qp.first_psn}, qp.peer, start);
}

}  // namespace rocelab
