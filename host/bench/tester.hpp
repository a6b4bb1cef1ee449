#pragma once

#include <memory>
#include <string>
#include <vector>

#include "bench/bench.hpp"
#include "port/loop.hpp"
#include "sim/ring_nics.hpp"
#include "sim/tap.hpp"

namespace rocelab {

struct TesterPort {
  /// A real card has real cables, and takes only the rate from this.
  sim::Cable::End* cable;
  Mac mac;
};

/// A simulated kernel that answers in XRT's place. Tests have one, and the program does not.
class CardStandIn : public HostClock {
 public:
  /// For as long as the result lives, the card's ports from `first` on are cabled to `cables`. The
  /// world's time starts when they are opened.
  [[nodiscard]] virtual Subscription plug(const std::vector<sim::Cable::End*>& cables,
                                          std::size_t first) = 0;
};

struct TesterOptions {
  /// For `rtl`. The frames do not depend on `skip_idle`.
  bool skip_idle = true;
  std::uint64_t seed = 1;
  /// If set, it names an FST file for each Tester.
  std::function<std::string()> next_waves;
  /// For `xrt`.
  CardStandIn* stand_in = nullptr;
  /// For `dpdk` on simulated cables.
  sim::NicModel nic;
};

/// What a Tester is wanted for.
struct Use {
  /// Its cables lead to real devices.
  bool live = false;
  /// The bench's arm that is its first port.
  std::size_t first_arm = 0;
  /// One port forwards to the other.
  bool forwards = false;
  /// For an engine that has real cables and can tap its first.
  sim::Tap::Sink tap;
};

/// An engine, with the Loop that runs on its time.
class Tester {
 public:
  /// The bench's engine. Throws RunError if this build lacks it, or it cannot be had as asked.
  static std::unique_ptr<Tester> make(const Bench& bench, const std::vector<TesterPort>& ports,
                                      const TesterOptions& options, const Use& use = {});

  virtual ~Tester() = default;
  virtual Loop& loop() = 0;
  virtual Port& port(std::size_t index) = 0;

  /// Of an engine on real cables: what its Loop serves while it waits.
  virtual Io* io() { return nullptr; }
  /// One way, if it has been measured.
  virtual std::optional<Duration> cable_delay() const { return {}; }

  /// As a Rig's, of an engine that runs on a processor.
  virtual bool through_os() const { return false; }
  virtual bool hears_pauses() const { return true; }
  virtual Lag lag() { return {}; }
  virtual void forget_lag() {}
  virtual std::optional<std::string> invalidity() { return {}; }
  virtual std::optional<Exactness> exactness() { return {}; }
};

std::vector<sim::Cable::End*> cables_of(const std::vector<TesterPort>& ports);
std::vector<PortSetup> setups_of(const std::vector<TesterPort>& ports);

}  // namespace rocelab
