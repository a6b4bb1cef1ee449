#pragma once

#include <array>

#include "port/port.hpp"
#include "traits/trait.hpp"
#include "wire/jitter.hpp"

namespace rocelab {

/// A store-and-forward switch between two Ports.
class Switch {
 public:
  /// Throws RunError if the Ports' host is too slow for the personality's latency.
  Switch(Port& first, Port& second, const Personality& personality, Jitter jitter = {});

 private:
  Subscription forward(Port& from, Port& to, Duration latency);

  Jitter jitter_;
  std::array<Subscription, 2> records_;
};

}  // namespace rocelab
