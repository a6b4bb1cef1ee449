#pragma once

#include <map>

#include "common/random.hpp"
#include "sim/devices.hpp"
#include "sim/switch_device.hpp"
#include "wire/jitter.hpp"

namespace rocelab::sim {

/// A simulated store-and-forward switch with any number of ports, each at its cable's rate.
///
/// Each port has a lossy and a lossless queue for each priority. Priorities 6 and 7 have strict
/// priority, and the other queues are served round robin. ECN marking depends on the depth of the
/// egress queue. PFC pauses and drops depend on the bytes buffered for the frame's ingress port.
class NetworkSwitch final : public SwitchDevice {
 public:
  NetworkSwitch(World& world, const DeviceModel& model, Random random);
  ~NetworkSwitch() override;

  /// The switch also learns source addresses, and floods frames to unknown destinations.
  void plug(Cable::End& end, const std::vector<Mac>& behind) override;
  std::optional<FabricCounts> counts() const override { return counts_; }

 private:
  class SwitchPort;
  struct HeldFrame {
    /// When the frame leaves `pipeline_`. It is unused in an egress queue.
    Time at;
    Frame frame;
    /// Null for background traffic.
    SwitchPort* ingress;
  };

  void receive(SwitchPort& ingress, const Arrival& arrival);
  void forward();

  World& world_;
  SwitchBehaviour behaviour_;
  /// The share of each link that background traffic fills.
  double load_;
  Random random_;
  Jitter jitter_;
  std::vector<std::unique_ptr<SwitchPort>> ports_;
  std::map<Mac, SwitchPort*> mac_table_;
  /// The frames that are waiting out the switch's latency, before they reach an egress queue.
  std::deque<HeldFrame> pipeline_;
  Timer timer_;
  FabricCounts counts_;
  /// The bytes that all ports hold in the shared buffer.
  std::uint64_t buffered_bytes_ = 0;
  /// The switch sends nothing from this time on.
  Time hangs_at_ = end_of_time;
};

}  // namespace rocelab::sim
