#pragma once

#include "engine/dpdk/clocks.hpp"
#include "engine/dpdk/cores.hpp"
#include "engine/dpdk/timing.hpp"
#include "engine/loop.hpp"
#include "engine/port.hpp"
#include "engine/timing_quality.hpp"

namespace rocelab {

class Poller;

struct DpdkPortSetup {
  Nic* nic = nullptr;
  PortSetup setup;
  Timing timing;
  /// Ports with the same core share a thread, and only they can forward to each other.
  unsigned core = 0;
  /// If set, this is called on the host's thread with every frame that the port sends or receives.
  /// PortSetup::blank_payloads must then be false.
  std::function<void(Time first_bit, Octets frame)> tap;
};

/// The host thread's side of the software engine on DPDK ports. The owner must run the Pollers,
/// either on pinned threads (LiveEngine) or in simulated time.
class DpdkEngine {
 public:
  /// `serve(false)` is called after each command, and `serve(true)` repeatedly while the host waits
  /// for a polling core. `loop`, `clock` and the Nics must outlive the engine.
  DpdkEngine(Loop& loop, const CoreClock& clock, const std::vector<DpdkPortSetup>& ports,
             std::function<void(bool waits)> serve);
  ~DpdkEngine();

  Port& port(std::size_t index);
  Poller& poller(std::size_t index);

  /// The time up to which every core has queued all its records.
  Time progress();
  /// When the oldest unread record was queued.
  Time next_record();

  /// The worst timestamp errors since `forget_lag`. The first is how much later than recorded a
  /// frame left. The second is how much earlier than recorded a frame arrived.
  std::pair<Duration, Duration> lag();
  void forget_lag();
  TimingQuality timing_quality();
  /// Why the run is invalid, such as a descheduled core or missed frames. Empty if it is valid.
  std::optional<std::string> invalidity();

 private:
  class CoreMemory;
  class DpdkPort;

  std::function<void(bool)> serve_;
  /// By core number.
  std::map<unsigned, std::unique_ptr<CoreMemory>> memories_;
  std::vector<std::unique_ptr<DpdkPort>> ports_;
};

}  // namespace rocelab
