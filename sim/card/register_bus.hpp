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

  /// Each reaches the design in cycle `due`, or after the one before it.
  void write(Cycle due, std::uint32_t offset, std::uint32_t value) {
    accesses_.push_back({due, offset, value});
  }
  void read(Cycle due, std::uint32_t offset) { accesses_.push_back({due, offset, std::nullopt}); }

  bool idle() const { return accesses_.empty(); }
  std::uint32_t last_read() const { return last_read_; }

  Cycle next_work() const { return accesses_.empty() ? no_cycle : accesses_.front().due; }
  void drive(Cycle cycle);

 private:
  struct Access {
    Cycle due;
    std::uint32_t offset;
    std::optional<std::uint32_t> value;
  };

  RegisterPins pins_;
  std::deque<Access> accesses_;
  bool accepted_ = false;
  std::uint32_t last_read_ = 0;
};

}  // namespace rocelab::sim
