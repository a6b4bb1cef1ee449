#pragma once

#include <array>

#include "common/units.hpp"
#include "wire/pause.hpp"

namespace rocelab::sim {

/// Priority flow control in a MAC: the pause timers that its peer has set, and the pause frames
/// that keep its peer paused.
class MacPfc {
 public:
  /// If `stalls`, the MAC accepts no new frame from the design while any priority is paused.
  MacPfc(Rate rate, bool stalls) : rate_(rate), stalls_(stalls) {}

  /// Moves the present to `now`, at which the other functions then act.
  void advance(Time now);
  /// Returns when a pause next expires or a pause frame is next due, or `end_of_time`.
  Time next_event() const;

  /// Takes a MAC control frame from the peer.
  void receive(Octets frame);
  Priorities paused() const { return paused_; }
  bool stalls_frames() const { return stalls_ && paused_ != 0; }

  /// Sets the priorities of the peer that are to be kept paused.
  void request(Priorities priorities);
  bool has_pause_to_send() const { return next_pause_ <= now_; }
  /// Returns the pause frame that is due, which also resumes the priorities no longer requested.
  Frame take_pause();

 private:
  Duration time_of(std::uint16_t quanta) const;

  Rate rate_;
  bool stalls_;
  Time now_;

  std::array<Time, priority_count> paused_until_{};
  Priorities paused_ = 0;

  Priorities requested_ = 0;
  /// The priorities that the latest pause frame paused.
  Priorities announced_ = 0;
  Time next_pause_ = end_of_time;
};

}  // namespace rocelab::sim
