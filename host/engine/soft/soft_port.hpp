#pragma once

#include "engine/soft/backend.hpp"
#include "engine/soft/command.hpp"
#include "engine/soft/link.hpp"
#include "engine/soft/port_hooks.hpp"
#include "engine/soft/workspace.hpp"
#include "wire/jitter.hpp"

namespace rocelab {

/// A Port on the software engine in simulated time, with no host latency. `clock` and `link` must
/// outlive it. Time must not advance after a Port that it forwards to or from has been destroyed.
class SoftPort final : public CommandPort, private EngineBackend {
 public:
  /// `jitter` is added to each reflex's delay and to the forwarding latency, as a simulated device
  /// needs.
  SoftPort(Scheduler& clock, Link& link, const PortSetup& setup, Jitter jitter = {},
           const PortHooks& hooks = {});
  ~SoftPort() override;

  Duration round_trip() const override { return {}; }
  Duration resolution() const override { return {}; }
  Time earliest(std::size_t /*commands*/) const override { return clock().now(); }
  Counters counters() override;
  Histogram histogram(Latency latency) override;

 private:
  void submit(SoftCommand command) override;
  SoftEngine& engine() override { return *engine_; }
  bool shares_thread_with(const CommandPort& other) const override;

  void transmit(Frame& frame, Time first_bit) override;
  void transmit_prebuilt(std::span<const PrebuiltFrame> frames) override;
  void publish(Record& record, Octets bytes) override;
  void wake() override;

  Link& link_;
  Timer timer_;
  Workspace workspace_;
  std::unique_ptr<SoftEngine> engine_;
};

}  // namespace rocelab
