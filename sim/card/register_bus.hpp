#pragma once

#include <deque>
#include <optional>

#include "sim/card/design.hpp"
#include "sim/cycle.hpp"

namespace rocelab::sim {

/// The host's end of the design's AXI-Lite port. Accesses are made one at a time and in order, as
/// PCIe makes them.
class RegisterBus {
 public:
  explicit RegisterBus(const RegisterPins& pins) : pins_(pins) {}

  /// An access reaches the design in cycle `due`, or after the previous access if that is later.
  void write(Cycle due, std::uint32_t offset, std::uint32_t value) {
    accesses_.push_back({due, offset, value});
  }
  void read(Cycle due, std::uint32_t offset) { accesses_.push_back({due, offset, std::nullopt}); }

  bool idle() const { return accesses_.empty(); }
  std::uint32_t last_read() const { return last_read_; }

  /// The cycle in which the first pending access is due.
  Cycle next_work() const { return accesses_.empty() ? no_cycle : accesses_.front().due; }
  /// Sets the design's AXI-Lite inputs for this cycle.
  void drive(Cycle cycle);

 private:
  struct Access {
    Cycle due;
    std::uint32_t offset;
    /// The value to write, or nothing for a read.
    std::optional<std::uint32_t> value;
  };

  RegisterPins pins_;
  std::deque<Access> accesses_;
  /// The design has accepted the first access, and its response is awaited.
  bool accepted_ = false;
  std::uint32_t last_read_ = 0;
};

}  // namespace rocelab::sim
