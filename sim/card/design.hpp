#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "sim/mac_pins.hpp"
#include "wire/units.hpp"

namespace rocelab::sim {

/// The design's ports, by the names that `rocelab_engine` gives them. Each refers into a Design.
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
  /// What `wake` holds when the design waits only for input.
  static constexpr std::uint64_t never = (std::uint64_t{1} << 48) - 1;

  std::uint8_t &clock, &reset, &port_clocks, &port_resets, &interrupt, &idle;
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

  /// Settles it on its inputs, at a time that only waves show. Throws std::logic_error if an
  /// assertion in it fails.
  virtual void evaluate(Time time) = 0;
};

/// Holds a design in reset, and lets its first `ports` go. Their time is then zero.
void reset(Design& design, std::size_t ports);

/// The engine itself, after that. It writes every signal to the FST file `waves` while it lives.
std::unique_ptr<Design> make_engine(std::size_t ports,
                                    const std::optional<std::string>& waves = {});

}  // namespace rocelab::sim
