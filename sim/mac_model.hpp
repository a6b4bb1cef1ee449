#pragma once

#include <deque>
#include <memory>
#include <stdexcept>

#include "engine/cycles.hpp"
#include "sim/cable.hpp"
#include "sim/cycle.hpp"
#include "sim/mac_pfc.hpp"
#include "sim/mac_pins.hpp"

namespace rocelab::sim {

/// The width and clock of a MAC's AXI-Stream bus. The defaults are those of the 100G MAC.
struct MacBus {
  static constexpr std::size_t max_beat_bytes = 256;

  /// The width of tdata in bytes, which is at most `max_beat_bytes`.
  std::size_t beat_bytes = 64;
  cycles::Clock clock = cycles::of_mac;
};

/// Thrown when a design sends what would make a real MAC underflow or lock up: a gap within a
/// frame, a runt, or a beat whose bytes are not contiguous.
class BrokenMacRule : public std::logic_error {
 public:
  explicit BrokenMacRule(const std::string& rule)
      : std::logic_error("the design broke a rule of the MAC: " + rule) {}
};

/// Models the MAC between one of a design's ports and a cable. Bytes move at the wire's rate, and
/// the receive side has no backpressure.
///
/// A transmitted frame's first bit leaves when its first beat is accepted, or later in that cycle
/// if the wire was busy. A received frame's last beat comes one to two cycles after its last bit.
class MacModel {
 public:
  /// With `pfc`, which must outlive it, the MAC consumes pause frames and sends its own.
  MacModel(const MacPins& pins, Cable::End& end, const MacBus& bus = {}, MacPfc* pfc = nullptr);
  MacModel(const MacModel&) = delete;
  MacModel& operator=(const MacModel&) = delete;
  ~MacModel() { end_.on_incoming({}); }

  /// Returns the earliest cycle in which a received beat or a PFC event can be due, or `no_cycle`.
  Cycle next_work() const;

  bool is_between_frames() const { return !outgoing_; }

  /// Sets the design's inputs for this cycle, and accepts its transmit beat if there is room.
  /// Throws BrokenMacRule.
  void drive(Cycle cycle);

  /// Optional callbacks. `on_arrival` is called when a frame starts to arrive, and `on_frame` for
  /// each complete frame in either direction.
  std::function<void()> on_arrival;
  std::function<void(bool sent, const WireFrame&, Time first_bit)> on_frame;

 private:
  struct Incoming {
    std::shared_ptr<const WireFrame> frame;
    Time first_bit;
  };

  Cycle next_beat() const;
  void transmit(Cycle cycle);
  void receive(Cycle cycle);

  MacPins pins_;
  Cable::End& end_;
  MacBus bus_;
  MacPfc* pfc_;
  /// The frame that the design is sending, or null between frames.
  std::shared_ptr<WireFrame> outgoing_;
  Time outgoing_first_bit_;
  /// The next frame is likely to be as long, so this much memory is reserved for it.
  std::size_t previous_frame_bytes_ = 0;
  std::deque<Incoming> incoming_;
  /// How much of the first incoming frame the design has been given.
  std::size_t received_bytes_ = 0;
};

}  // namespace rocelab::sim
