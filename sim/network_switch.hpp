#pragma once

#include <map>

#include "base/random.hpp"
#include "connect/testbed.hpp"
#include "roles/switch.hpp"
#include "sim/cable.hpp"
#include "sim/devices.hpp"
#include "sim/hub.hpp"
#include "wire/jitter.hpp"

namespace rocelab::sim {

/// A store-and-forward switch of any number of ports, each at its cable's rate.
///
/// A port has a queue for each priority, and another for its lossless DSCPs. Priorities 6 and 7 go
/// first, and the other queues take turns. Marks follow the depth of the queue, and pauses and
/// drops the bytes held for the port that a frame came in by.
class NetworkSwitch final : public Hub {
 public:
  NetworkSwitch(World& world, const DeviceModel& model, Random random);
  ~NetworkSwitch() override;

  /// It also learns addresses, and floods.
  void plug(Cable::End& end, const std::vector<Mac>& behind) override;
  std::optional<FabricCounts> counts() const override { return counts_; }

 private:
  class SwitchPort;
  struct Transfer {
    Time at;
    Frame frame;
    SwitchPort* ingress;
  };

  void receive(SwitchPort& ingress, const Arrival& arrival);
  void cross();

  World& world_;
  SwitchTerms terms_;
  double load_;
  Random random_;
  Jitter jitter_;
  std::vector<std::unique_ptr<SwitchPort>> ports_;
  std::map<Mac, SwitchPort*> learnt_;
  std::deque<Transfer> crossing_;
  Timer timer_;
  FabricCounts counts_;
  Time hangs_at_ = end_of_time;
};

}  // namespace rocelab::sim
