#pragma once

#include "traits/fingerprint.hpp"
#include "wire/opcode.hpp"
#include "wire/pause.hpp"

namespace rocelab {

/// One frame's trip through the switch.
struct TrialFrame {
  /// When its last bit left the tester's first port.
  Time sent = end_of_time;
  /// When its first bit reached the tester's second port. It is empty if the frame was lost.
  std::optional<Time> arrived;
  /// Whether it arrived with an ECN mark (CE).
  bool marked = false;
  /// The DSCP with which it arrived.
  std::uint8_t dscp = 0;
};

/// The frames of a trial that went the other way, from the tester's second port to its first.
struct ReverseFrames {
  std::size_t sent = 0;
  std::vector<Time> arrivals;
  /// When the switch's first pause frame began to arrive at the second port.
  std::optional<Time> xoff_at;
};

/// The record of one trial: frames of one size sent into an empty switch, what happened to each,
/// and the pause frames in both directions.
struct SwitchTrial {
  /// The frame size in bytes, including the FCS.
  std::uint32_t size = 0;
  Psn first_psn;
  std::vector<TrialFrame> frames;
  /// How many of the frames have reached the tester's second port.
  std::size_t arrived = 0;
  /// How many frames are no longer in flight: they have arrived, or a later frame has.
  std::size_t settled = 0;
  /// When the switch's first pause frame (XOFF) began to arrive.
  std::optional<Time> xoff_at;
  /// When the first resume frame (XON) after the switch's last pause frame began to arrive.
  std::optional<Time> xon_at;
  /// When the tester finished sending its own first pause frame.
  Time pause_start;
  /// When the tester finished sending its own last pause frame.
  Time pause_end;
  /// When the switch's last pause frame began to arrive, and the pause time that it asked for.
  Time last_xoff_at;
  Duration xoff_duration{};
  /// The priorities that the switch's pause frames named.
  Priorities xoff_priorities = 0;
  /// The opcode of every frame.
  Opcode opcode = Opcode::send_only;
  ReverseFrames reverse;

  bool lost_any() const { return arrived < frames.size(); }
  /// How many frames arrived after `moment`.
  std::size_t arrived_after(Time moment) const;
  /// When the switch let the tester resume: with a resume frame, or by letting its last pause
  /// expire. It has a meaning only if there is an `xoff_at`.
  Time resumed_at() const { return xon_at.value_or(last_xoff_at + xoff_duration); }
  /// Describes the arrival of the frame at `index`.
  Evidence evidence(std::size_t index) const;
  /// Describes the sending of the frame at `index`.
  Evidence sent_evidence(std::size_t index) const;

  /// Records a PFC frame that reached the tester's first port, on a link of this rate.
  void note_pause(const Pause& pause, Time at, Rate rate);
};

/// Returns the priorities that a PFC frame pauses, as opposed to those that it lets resume.
Priorities paused_priorities(const Pause& pause);

}  // namespace rocelab
