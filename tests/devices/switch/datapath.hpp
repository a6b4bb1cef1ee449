#pragma once

#include <cstddef>
#include <cstdint>
#include <unordered_map>
#include <vector>

#include <rocelab/design.hpp>

#include "bus.hpp"
#include "egress_queues.hpp"
#include "errata.hpp"
#include "headers.hpp"
#include "transmitter.hpp"

namespace independent_switch {

/// Receives frames, and forwards them through each port's ingress pipeline to the egress queues.
/// Every timer is a moment to compare with the clock, so that skipping cycles is one addition.
class Datapath {
 public:
  Datapath(const Settings& settings, std::uint64_t seed);
  Datapath(const Datapath&) = delete;
  Datapath& operator=(const Datapath&) = delete;

  const Settings& settings() const { return core_.settings; }
  std::vector<rocelab::design::Port> signals();
  void link_up(std::size_t port, std::uint64_t bits_per_second);
  void attach(std::size_t port, std::uint64_t mac) { port_of_mac_[mac] = port; }

  void tick();
  Cycle idle_cycles() const;
  void skip(Cycle cycles) { core_.now += cycles; }

  void set_paused(std::size_t port, PriorityMask priorities);
  PriorityMask congested(std::size_t port) const { return core_.buffer.congested(port); }

 private:
  struct Port {
    Port(Core& core, std::size_t number, Cycle poll_phase)
        : index(number), transmitter(core, number, poll_phase), bus(core.settings.bus_bytes) {}

    std::size_t index;
    /// 0 until the port is cabled.
    std::uint64_t bits_per_second = 0;
    Frame* arriving = nullptr;
    /// Whether cut-through has already dealt with the arriving frame.
    bool is_cut_through = false;
    FrameQueue pipeline;
    IngressErrata errata;
    Transmitter transmitter;
    Bus bus;
  };

  /// Bit N is port N.
  using PortMask = std::uint32_t;

  void receive_beat(Port& port);
  bool try_cut_through(Port& port, Frame& frame);
  void store_and_forward(Port& port, Frame& frame);
  PortMask look_up(const Port& port, const Headers& headers);
  void forward(Port& port, Frame& frame, const Headers& headers, std::size_t length,
               std::size_t egress);
  void enqueue_ready_frames(FrameQueue& frames);
  void run_events();

  Core core_;
  std::vector<Port> ports_;
  /// Frames on a second pass through the pipeline, which later frames overtake.
  FrameQueue recirculating_;
  std::unordered_map<std::uint64_t, std::size_t> port_of_mac_;
  /// How many bytes of a frame must have arrived before it is cut through.
  std::size_t cut_through_bytes_;
  /// The next cycle in which `run_events` has work.
  Cycle next_event_ = never;
};

}  // namespace independent_switch
