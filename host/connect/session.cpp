#include "connect/session.hpp"

namespace rocelab {

Session::Session(Rig& rig, const Workload& workload, const std::vector<std::size_t>& addresses)
    : port_(rig.port(0)), workload_(workload) {
  const Network& network = rig.network();
  workload_.ip = network.ip.value_or(workload.ip);
  workload_.vlan = network.vlan;
  workload_.traffic_class = network.traffic_class(workload.traffic_class);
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

Train Session::train(const Qp& qp, Time start) const {
  return train_of(workload_, {.qp = qp.local, .first_psn = qp.first_psn}, qp.peer, start);
}

}  // namespace rocelab
