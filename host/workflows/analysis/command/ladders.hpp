#pragma once

#include <deque>

#include "common/result/charts.hpp"
#include "wire/packet.hpp"

namespace rocelab {

/// The fields of one RoCEv2 or pause frame that the charts use.
struct FrameSummary {
  enum class Event : std::uint8_t {
    none,
    gap,
    fills_gap,
    retransmission,
    nak,
    rnr_nak,
    fatal_nak,
    mark,
    cnp,
    bad_icrc,
    pause
  };

  /// Frames are numbered from 1, as in Wireshark.
  std::uint64_t number = 0;
  double time_ns = 0;
  /// A pause frame has no addresses.
  IpAddress source;
  IpAddress destination;
  Packet packet;
  Event event = Event::none;
};

/// Keeps the frames around the first few events of each kind, and draws a ladder (a sequence
/// diagram) of each event.
class Ladders {
 public:
  void add(const FrameSummary& frame);
  void draw(Charts& charts) const;

 private:
  /// The frames of one connection before and after an event.
  struct Window {
    FrameSummary event;
    std::vector<FrameSummary> frames;
    /// How many more frames the window accepts.
    std::size_t frames_left = 0;
  };

  std::deque<FrameSummary> recent_frames_;
  std::vector<Window> windows_;
  /// The number of frames seen with each FrameSummary::Event.
  std::array<std::uint64_t, 11> event_counts_{};
};

}  // namespace rocelab
