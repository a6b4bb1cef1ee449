#pragma once

#include "engine/soft/soft_port.hpp"
#include "sim/cable.hpp"
#include "testbed/endpoint/endpoint.hpp"

namespace rocelab::sim {

/// The configuration of a simulated sender, receiver or switch.
struct DeviceModel {
  Personality personality;
  /// Each of the device's delays varies uniformly by up to this much in either direction.
  Duration jitter{};
  /// For a switch: the share of each link that background traffic fills.
  double load = 0;
  /// If set, the device stops sending this long after the start of each experiment.
  std::optional<Duration> hang_after;
};

/// Returns the address of simulated host `number`, from the ranges reserved for documentation. IPv4
/// hosts above 255 use the range reserved for benchmarks.
IpAddress simulated_address(std::uint16_t number, IpVersion version);

/// A simulated sender or receiver. It runs the same transport code as the tester, on a software
/// Port with no host latency.
class SimulatedHost final : public Host {
 public:
  /// `number` selects the host's addresses, and is at most 4,000. Hosts with different numbers
  /// never share a QP number.
  SimulatedHost(Cable::End& end, const DeviceModel& model, std::uint16_t number, Random random);

  Mac mac() override { return port_.mac(); }
  std::unique_ptr<Job> start(const Workload& workload) override;
  Subscription watch(std::function<void(const Record&)> listener) override {
    return port_.listen(std::move(listener));
  }
  /// Throws std::logic_error, since a simulated host has no RDMA CM.
  Duration rping(const Workload& workload) override;

 private:
  std::unique_ptr<ReceiveStage> make_receive_stage(Cable::End& end);

  std::uint16_t host_number_;
  NicBehaviour behaviour_;
  CableLink link_;
  /// Models the NIC's receive path, between the link and the Port. Null unless that path can be
  /// slower than the wire.
  std::unique_ptr<ReceiveStage> receive_stage_;
  SoftPort port_;
  Endpoint endpoint_;
  Subscription rnr_nak_subscription_;
};

}  // namespace rocelab::sim
