#pragma once

#include "port/soft/command.hpp"
#include "port/soft/link.hpp"
#include "port/soft/quirks.hpp"
#include "port/soft/shell.hpp"
#include "port/soft/workspace.hpp"
#include "wire/jitter.hpp"

namespace rocelab {

/// The software engine in simulated time, with no host latency. `clock` and `link` must outlive it,
/// and time must not pass once a Port that it forwards to or from has gone.
class SoftPort final : public CommandPort, private Shell {
 public:
  /// `jitter` is added to each reflex's delay and to the forwarding latency, as a simulated device
  /// needs.
  SoftPort(Scheduler& clock, Link& link, const PortSetup& setup, Jitter jitter = {},
           const Quirks& quirks = {});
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
  void print(std::span<const Impression> frames) override;
  void tell(Record& record, Octets bytes) override;
  void wake() override;

  Link& link_;
  Timer timer_;
  Workspace workspace_;
  std::unique_ptr<SoftEngine> engine_;
};

}  // namespace rocelab
