#pragma once

#include <memory>
#include <string>
#include <vector>

#include "bench/bench.hpp"
#include "engine/loop.hpp"
#include "sim/ring_nics.hpp"
#include "sim/tap.hpp"

namespace rocelab {

/// The cable and MAC address of one tester port.
struct TesterPort {
  /// An engine with real ports takes only the link rate from this simulated cable.
  sim::Cable::End* cable;
  Mac mac;
};

struct TesterOptions {
  /// Lets the `rtl` engine skip idle clock cycles. This is faster, and does not change any frame.
  bool skip_idle = true;
  std::uint64_t seed = 1;
  /// If set, it returns the path of the FST waveform file for each new `rtl` Tester.
  std::function<std::string()> next_waves;
  /// The NIC that the `dpdk` engine has when it runs on simulated cables.
  sim::NicModel nic;
};

/// How an experiment uses the Tester.
struct TesterSetup {
  /// Whether the cables lead to real devices.
  bool live = false;
  /// Which of the bench's arms is the Tester's port 0.
  std::size_t first_arm = 0;
  /// Whether one port forwards to the other.
  bool forwards = false;
  /// Receives the frames of port 0, from an engine that has real ports and can capture on them.
  sim::Tap::Sink tap;
};

/// A running engine of any kind, with its Ports and the Loop that follows its clock.
class Tester {
 public:
  /// Opens the bench's engine. Throws RunError if this build lacks it, or it cannot be opened.
  static std::unique_ptr<Tester> make(const Bench& bench, const std::vector<TesterPort>& ports,
                                      const TesterOptions& options, const TesterSetup& setup = {});

  virtual ~Tester() = default;
  virtual Loop& loop() = 0;
  virtual Port& port(std::size_t index) = 0;

  /// For an engine with real ports, returns the I/O context that its Loop runs while it waits.
  virtual Io* io() { return nullptr; }
  /// Returns the calibrated one-way delay of the cable, if there is one.
  virtual std::optional<Duration> cable_delay() const { return {}; }

  /// Whether the ports pass received pause frames to the engine. Some NICs consume them.
  virtual bool hears_pauses() const { return true; }
  /// The remaining functions apply only to an engine that polls on a CPU. `lag` is the largest
  /// timestamp error since `forget_lag`, and `invalidity` says why the records cannot be trusted.
  virtual Lag lag() { return {}; }
  virtual void forget_lag() {}
  virtual std::optional<std::string> invalidity() { return {}; }
  virtual std::optional<TimingQuality> timing_quality() { return {}; }
};

std::vector<sim::Cable::End*> cables_of(const std::vector<TesterPort>& ports);
std::vector<PortSetup> setups_of(const std::vector<TesterPort>& ports);

}  // namespace rocelab
