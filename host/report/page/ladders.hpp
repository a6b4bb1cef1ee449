#pragma once

#include <deque>

#include "report/page/drawing.hpp"
#include "wire/packet.hpp"

namespace rocelab {

/// A RoCEv2 or pause frame, without its bytes.
struct Glimpse {
  enum class Event : std::uint8_t {
    none,
    gap,
    resend,
    nak,
    rnr_nak,
    fatal_nak,
    mark,
    cnp,
    bad_icrc,
    pause
  };

  /// From 1, as Wireshark counts.
  std::uint64_t number = 0;
  double time_ns = 0;
  /// A pause has neither.
  IpAddress source;
  IpAddress destination;
  Packet packet;
  Event event = Event::none;
};

/// Keeps the frames around the first few events of each kind.
class Ladders {
 public:
  void add(const Glimpse& frame);
  void draw(Pictures& pictures) const;

 private:
  struct Window {
    Glimpse event;
    std::vector<Glimpse> frames;
    std::size_t left = 0;
  };

  std::deque<Glimpse> recent_;
  std::vector<Window> windows_;
  std::array<std::uint64_t, 10> counts_{};
};

}  // namespace rocelab
