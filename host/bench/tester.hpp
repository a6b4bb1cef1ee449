#pragma once

#include <memory>
#include <string>
#include <vector>

#include "bench/bench.hpp"
#include "port/loop.hpp"
#include "sim/cable.hpp"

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
};

/// An engine, with the Loop that runs on its time.
class Tester {
 public:
  /// The bench's engine. Throws RunError if this build lacks it, or it cannot be had as asked.
  static std::unique_ptr<Tester> make(const Bench& bench, const std::vector<TesterPort>& ports,
                                      const TesterOptions& options);

  virtual ~Tester() = default;
  virtual Loop& loop() = 0;
  virtual Port& port(std::size_t index) = 0;

  /// Of an engine on real cables: what its Loop serves while it waits.
  virtual Io* io() { return nullptr; }
  /// One way, if it has been measured.
  virtual std::optional<Duration> cable_delay() const { return {}; }
};

std::vector<sim::Cable::End*> cables_of(const std::vector<TesterPort>& ports);
std::vector<PortSetup> setups_of(const std::vector<TesterPort>& ports);

}  // namespace rocelab
