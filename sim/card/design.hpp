#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "common/units.hpp"
#include "sim/mac_pins.hpp"

namespace rocelab::sim {

/// References to the design's ports, grouped by interface and named as in `rocelab_engine`.
struct RegisterPins {
  std::uint8_t &awvalid, &awready, &wvalid, &wready, &bvalid, &bready;
  std::uint8_t &arvalid, &arready, &rvalid, &rready;
  std::uint16_t &awaddr, &araddr;
  std::uint32_t &wdata, &rdata;
};

struct MemoryPins {
  std::uint8_t &awvalid, &awready, &awlen, &wvalid, &wready, &wlast, &bvalid, &bready, &bresp;
  std::uint8_t &arvalid, &arready, &arlen, &rvalid, &rresp, &rlast;
  std::uint64_t &awaddr, &araddr;
  std::uint32_t *wdata, *rdata;
};

struct ControlPins {
  /// `wake` has this value when the design waits only for input.
  static constexpr std::uint64_t never = (std::uint64_t{1} << 48) - 1;

  /// `port_clocks` and `port_resets` have a bit for each port. `interrupt` means unread records.
  std::uint8_t &clock, &reset, &port_clocks, &port_resets, &interrupt, &idle;
  /// While `idle` is set, `wake` is the next cycle with work, and the simulator may set `skip` to
  /// add that many cycles to the next one.
  std::uint64_t &wake, &skip;
};

/// A Verilated top with the ports of `rocelab_engine`.
class Design {
 public:
  virtual ~Design() = default;

  virtual ControlPins control() = 0;
  virtual RegisterPins registers() = 0;
  virtual MemoryPins memory() = 0;
  virtual MacPins mac(std::size_t port) = 0;

  /// Evaluates the design on its current inputs. `time` is used only for waveforms. Throws
  /// std::logic_error if an assertion fails.
  virtual void evaluate(Time time) = 0;
};

/// Resets a design, and then takes its first `ports` ports out of reset, with their time at zero.
void reset(Design& design, std::size_t ports);

/// A Verilated `rocelab_engine`, fresh from reset. If `waves` is set, it writes every signal to
/// that FST file.
std::unique_ptr<Design> make_engine(std::size_t ports,
                                    const std::optional<std::string>& waves = {});

}  // namespace rocelab::sim
