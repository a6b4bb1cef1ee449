#pragma once

#include "connect/host.hpp"
#include "port/soft/soft_port.hpp"
#include "roles/responder.hpp"
#include "roles/switch.hpp"
#include "sim/cable.hpp"

namespace rocelab::sim {

struct DeviceModel {
  Personality personality;
  /// Uniform noise, this much either way, on each of its delays.
  Duration jitter{};
};

/// Host `number` of the addresses set aside for documentation.
IpAddress simulated_address(std::uint8_t number, IpVersion version);

/// A sender or receiver: the roles on a software Port, with no host latency.
class SimulatedHost final : public Host {
 public:
  /// Its addresses are those of host `number`.
  SimulatedHost(Cable::End& end, const DeviceModel& model, std::uint8_t number, Mac tester_mac,
                Random random);

  void check(const Workload& /*workload*/) const override {}
  Mac mac() override { return port_.mac(); }
  std::unique_ptr<Job> start(const Workload& workload, const std::vector<QpKey>& tester) override;

 private:
  class SimulatedJob;

  std::uint8_t number_;
  Mac tester_mac_;
  Random random_;
  CableLink link_;
  SoftPort port_;
  Requester requester_;
  Responder responder_;
};

class SimulatedSwitch {
 public:
  SimulatedSwitch(Cable::End& first, Cable::End& second, const DeviceModel& model, Random random);

 private:
  CableLink first_link_;
  CableLink second_link_;
  SoftPort first_port_;
  SoftPort second_port_;
  Switch role_;
};

}  // namespace rocelab::sim
