#include "testbed/session.hpp"

#include <algorithm>
#include <bit>

#include "wire/frame.hpp"

namespace rocelab {

Session::Session(Rig& rig, const Workload& workload, const std::vector<std::size_t>& addresses)
    : rig_(rig),
      port_(rig.port(0)),
      workload_(workload),
      records_(port_.listen([this](const Record& record) { check_mtu(record); })) {
  const Capabilities& bench = rig.capabilities();
  workload_.ip = bench.ip.value_or(workload.ip);
  workload_.vlan = bench.vlan;
  workload_.mtu = bench.mtu(workload.mtu);
  workload_.traffic_class = bench.traffic_class(workload.traffic_class);
  job_ = rig.host(0).start(workload_);

  std::vector<QpKey> own;
  own.reserve(workload.qps);
  for (std::uint32_t index = 0; index < workload.qps; ++index) {
    const IpAddress address =
        rig.address(index < addresses.size() ? addresses[index] : 0, workload_.ip);
    own.push_back(tester_key(port_.open(), index, workload_, address, port_.mac()));
  }
  job_->connect(own);
  for (std::size_t index = 0; index < own.size(); ++index) {
    const QpKey& peer = job_->keys().at(index);
    port_.connect(own[index].qp, connection_to(peer, own[index], workload_));
    const Psn first_psn = workload.role == Role::sender ? peer.first_psn : own[index].first_psn;
    qps_.push_back({own[index].qp, first_psn, peer});
  }
}

Session::~Session() {
  for (const Qp& qp : qps_) port_.close(qp.local);
}

/// Every packet of a message but the last carries exactly the path MTU, and none carries more.
void Session::check_mtu(const Record& record) {
  if (record.sent() || !record.connection || !record.packet) return;
  const std::uint32_t payload = record.packet->payload_bytes;
  if (payload == workload_.mtu || payload == 0) return;
  const Opcode opcode = record.packet->opcode;
  const bool is_last = info(opcode).ends_message || opcode == Opcode::read_response_last ||
                       opcode == Opcode::read_response_only;
  if (payload < workload_.mtu && is_last) return;
  if (std::ranges::find(qps_, *record.connection, &Qp::local) == qps_.end()) return;
  // A message of one packet shows only that the MTU is no less than its length.
  const std::uint32_t mtu = std::bit_ceil(payload);
  if (mtu >= 256 && mtu <= 4096 && mtu != workload_.mtu) rig_.note_other_mtu(mtu);
}

Train Session::train(const Qp& qp, Time start) const {
  return train_of(workload_, {.qp = qp.local, .first_psn = qp.first_psn}, qp.peer, start);
}

Frame Session::frame(const Qp& qp, Packet packet) const {
  const Connection& connection = port_.connection(qp.local);
  packet.destination_qp = connection.peer_qp;
  if (packet.traffic_class == 0) packet.traffic_class = connection.traffic_class;
  return build_frame(connection.route, packet);
}

void Session::acknowledge(const Qp& qp, Psn psn, Time at) const {
  port_.send(
      frame(qp, {.opcode = Opcode::acknowledge, .psn = psn, .aeth = {.syndrome = Aeth::ack}}), at);
}

}  // namespace rocelab
