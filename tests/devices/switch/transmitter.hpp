#pragma once

#include <cstddef>
#include <cstdint>

#include "bus.hpp"
#include "egress_queues.hpp"
#include "errata.hpp"
#include "headers.hpp"
#include "pause_receiver.hpp"
#include "pause_sender.hpp"

namespace independent_switch {

/// The sending side of one port: it chooses each next frame, and hands it to the MAC.
class Transmitter {
 public:
  Transmitter(Core& core, std::size_t port, Cycle poll_phase);

  void link_up(std::uint64_t bits_per_second);
  void enqueue(Frame& frame) { queues_.push(frame); }

  /// A pause frame has arrived on this port.
  void obey(const Pause& pause);
  /// The same where the MAC handles PFC: these priorities are paused until further notice.
  void obey(PriorityMask paused);

  bool is_sending() const { return frame_ != nullptr; }
  /// Moves the frame on by one cycle. Returns true if its last beat has now been taken.
  bool continue_frame(Bus& bus);

  /// Runs the pause timers and the watchdog.
  void run_timers();
  /// Starts a frame, if none is being sent and one may go. Pause frames go first.
  void start_frame(Bus& bus);
  /// When those two must next be called, unless a frame arrives or ends before then.
  Cycle next_event() const;

 private:
  Core* core_;
  Frame* frame_ = nullptr;
  /// How many of the frame's bytes have been offered to the MAC.
  std::size_t offered_ = 0;
  std::size_t port_;
  /// The length of a pause quantum on this link, in cycles.
  double quantum_ = 0;
  PriorityMask paused_by_mac_ = 0;
  PauseSender pause_sender_;
  PauseReceiver pause_receiver_;
  EgressQueues queues_;
  EgressErrata errata_;
};

}  // namespace independent_switch
