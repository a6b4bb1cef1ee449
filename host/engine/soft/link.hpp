#pragma once

#include <functional>

#include "common/units.hpp"
#include "wire/octets.hpp"

namespace rocelab {

struct Arrival {
  Octets frame;
  Time first_bit;
  Time last_bit;
  bool bad_fcs = false;
};

/// The wire of a SoftPort, which carries whole frames.
class Link {
 public:
  virtual ~Link() = default;

  /// Starts sending a frame now. The caller must stay within the link's rate.
  virtual void transmit(Frame frame) = 0;

  /// `receiver` is called when each frame's last bit arrives. If it is empty, frames are discarded.
  virtual void on_arrival(std::function<void(const Arrival&)> receiver) = 0;
};

}  // namespace rocelab
