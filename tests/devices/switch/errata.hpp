#pragma once

#include <cstddef>
#include <cstdint>

#include "frame.hpp"
#include "settings.hpp"

// The switch's bugs, which README.md lists. Each port counts its own frames.
namespace independent_switch {

/// What goes wrong with the frames that arrive on one port.
class IngressErrata {
 public:
  enum class Fate : std::uint8_t { forward, drop, recirculate };

  /// Counts the frame, and may corrupt or mark it.
  Fate apply(const Settings::Errata& errata, Frame& frame);

 private:
  std::uint64_t frames_ = 0;
};

/// What keeps one port from sending, although its queues are not paused.
class EgressErrata {
 public:
  EgressErrata(const Settings& settings, std::size_t port);

  Cycle held_until() const { return held_until_; }
  void on_frame_start(const Frame& frame, Cycle now);
  /// A priority's pause has ended.
  void on_resume(Cycle now);

 private:
  const Settings::Errata* errata_;
  /// The time of a byte at the shaper's rate, in cycles; 0 on a port with no shaper.
  double byte_time_ = 0;
  std::uint64_t frames_ = 0;
  Cycle held_until_ = 0;
};

}  // namespace independent_switch
