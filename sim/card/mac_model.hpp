#pragma once

#include <deque>
#include <memory>

#include "sim/cable.hpp"
#include "sim/card/cycle.hpp"
#include "sim/card/design.hpp"

namespace rocelab::sim {

/// A 100G MAC between one of the design's ports and a cable. It keeps the wire's byte time, and
/// throws std::logic_error where a real MAC would underflow or lock up: a hole in a frame, a runt,
/// or bytes that are not contiguous. Its receive side cannot be stalled.
///
/// A sent frame's first bit leaves as its first beat is accepted, or within that cycle if the wire
/// was busy. A received frame's last beat comes between one and two cycles after its last bit.
class MacModel {
 public:
  MacModel(const MacPins& pins, Cable::End& end);
  MacModel(const MacModel&) = delete;
  MacModel& operator=(const MacModel&) = delete;
  ~MacModel() { end_.on_incoming({}); }

  /// No received beat is due before this.
  Cycle next_work() const;

  /// Sets the design's inputs for this cycle, and takes the beat that it offers.
  void drive(Cycle cycle);

 private:
  struct Incoming {
    std::shared_ptr<const Transit> transit;
    Time first_bit;
  };

  void transmit(Cycle cycle);
  void receive(Cycle cycle);

  MacPins pins_;
  Cable::End& end_;
  std::shared_ptr<Transit> outgoing_;
  Time outgoing_first_bit_;
  std::deque<Incoming> incoming_;
  std::size_t received_bytes_ = 0;
};

}  // namespace rocelab::sim
