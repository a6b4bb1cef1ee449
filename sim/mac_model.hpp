#pragma once

#include <deque>
#include <memory>
#include <stdexcept>

#include "port/cycles.hpp"
#include "sim/cable.hpp"
#include "sim/cycle.hpp"
#include "sim/mac_pins.hpp"

namespace rocelab::sim {

/// A MAC's bus, which is the 100G MAC's by default.
struct MacBus {
  /// Up to 64.
  std::size_t beat_bytes = 64;
  cycles::Clock clock = cycles::of_mac;
};

/// Where a real MAC would underflow or lock up: a hole in a frame, a runt, or bytes that are not
/// contiguous.
class BrokenMacRule : public std::logic_error {
 public:
  explicit BrokenMacRule(const std::string& rule)
      : std::logic_error("the design broke a rule of the MAC: " + rule) {}
};

/// A MAC between one of a design's ports and a cable. It keeps the wire's byte time, and its
/// receive side cannot be stalled.
///
/// A sent frame's first bit leaves as its first beat is accepted, or within that cycle if the wire
/// was busy. A received frame's last beat comes between one and two cycles after its last bit.
class MacModel {
 public:
  MacModel(const MacPins& pins, Cable::End& end, const MacBus& bus = {});
  MacModel(const MacModel&) = delete;
  MacModel& operator=(const MacModel&) = delete;
  ~MacModel() { end_.on_incoming({}); }

  /// No received beat is due before this.
  Cycle next_work() const;

  /// Sets the design's inputs for this cycle, and takes the beat that it offers. Throws
  /// BrokenMacRule.
  void drive(Cycle cycle);

  /// If set: told when a frame starts to come, and given each whole one of either direction.
  std::function<void()> on_arrival;
  std::function<void(bool sent, const Transit&, Time first_bit)> on_frame;

 private:
  struct Incoming {
    std::shared_ptr<const Transit> transit;
    Time first_bit;
  };

  void transmit(Cycle cycle);
  void receive(Cycle cycle);

  MacPins pins_;
  Cable::End& end_;
  MacBus bus_;
  std::shared_ptr<Transit> outgoing_;
  Time outgoing_first_bit_;
  std::deque<Incoming> incoming_;
  std::size_t received_bytes_ = 0;
};

}  // namespace rocelab::sim
