#pragma once

#include <functional>

#include "wire/octets.hpp"
#include "wire/units.hpp"

namespace rocelab {

struct Arrival {
  Octets frame;
  Time first_bit;
  Time last_bit;
  bool bad_fcs = false;
};

/// What the software engine runs on: something that moves whole frames.
class Link {
 public:
  virtual ~Link() = default;

  /// Starts a frame now. The caller keeps to the link's rate.
  virtual void transmit(Frame frame) = 0;

  /// `receiver` is called as each frame's last bit arrives. An empty one discards them.
  virtual void on_arrival(std::function<void(const Arrival&)> receiver) = 0;
};

}  // namespace rocelab
