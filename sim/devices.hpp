#pragma once

#include "connect/endpoint.hpp"
#include "port/soft/soft_port.hpp"
#include "sim/cable.hpp"
#include "sim/receive_pipeline.hpp"

namespace rocelab::sim {

struct DeviceModel {
  Personality personality;
  /// Uniform noise, this much either way, on each of its delays.
  Duration jitter{};
  /// Of a switch: the share of each of its links that other hosts' frames fill.
  double load = 0;
  /// From this long after it is cabled, nothing that it sends gets out.
  std::optional<Duration> hang_after;
};

/// Host `number` of the addresses set aside for documentation, or past 255, for benchmarks.
IpAddress simulated_address(std::uint16_t number, IpVersion version);

/// A sender or receiver: the roles on a software Port, with no host latency.
class SimulatedHost final : public Host {
 public:
  /// Its addresses are those of host `number`, which is at most 4,000. No two hosts share a QP
  /// number.
  SimulatedHost(Cable::End& end, const DeviceModel& model, std::uint16_t number, Random random);

  Mac mac() override { return port_.mac(); }
  std::unique_ptr<Job> start(const Workload& workload) override;
  Subscription watch(std::function<void(const Record&)> listener) override {
    return port_.listen(std::move(listener));
  }
  Duration rping(const Workload& workload) override;

 private:
  std::unique_ptr<ReceivePipeline> pipeline_for(Cable::End& end, const Personality& personality);

  std::uint16_t number_;
  CableLink link_;
  /// Null for a receiver that keeps up with anything.
  std::unique_ptr<ReceivePipeline> pipeline_;
  SoftPort port_;
  Endpoint endpoint_;
  Subscription stalls_;
};

}  // namespace rocelab::sim
