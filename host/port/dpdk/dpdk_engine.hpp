#pragma once

#include "port/dpdk/clocks.hpp"
#include "port/dpdk/cores.hpp"
#include "port/dpdk/timing.hpp"
#include "port/exactness.hpp"
#include "port/loop.hpp"
#include "port/port.hpp"

namespace rocelab {

class Poller;

struct DpdkPortSetup {
  Nic* nic = nullptr;
  PortSetup setup;
  Timing timing;
  /// Ports with the same core share a thread, and only they can forward to each other.
  unsigned core = 0;
  /// If set, it is given every frame of the port, on the host's thread. Its payloads must not be
  /// blank.
  std::function<void(Time first_bit, Octets frame)> tap;
};

/// The host's side of the software engine on DPDK ports. Something else turns their Pollers.
class DpdkEngine {
 public:
  /// `serve` is called whenever the host has given a command, and again and again while it
  /// `waits` for a core. `loop`, `clock` and the Nics must outlive it.
  DpdkEngine(Loop& loop, const CoreClock& clock, const std::vector<DpdkPortSetup>& ports,
             std::function<void(bool waits)> serve);
  ~DpdkEngine();

  std::size_t ports() const { return ports_.size(); }
  Port& port(std::size_t index);
  Poller& poller(std::size_t index);

  /// Every record up to the first of these has been written, and the next is of the second.
  Time progress();
  Time next_record();

  /// How much later than their records frames left, and how much earlier they came, at most, since
  /// `forget_lag`.
  std::pair<Duration, Duration> lag();
  void forget_lag();
  Exactness exactness();
  /// Why the frames or their times cannot be trusted, if they cannot.
  std::optional<std::string> invalidity();

 private:
  class CoreMemory;
  class DpdkPort;

  std::function<void(bool)> serve_;
  std::vector<std::pair<unsigned, std::unique_ptr<CoreMemory>>> memories_;
  std::vector<std::unique_ptr<DpdkPort>> ports_;
};

}  // namespace rocelab
