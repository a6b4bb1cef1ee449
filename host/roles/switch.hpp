#pragma once

#include "port/port.hpp"
#include "traits/trait.hpp"

namespace rocelab {

/// A store-and-forward switch between two Ports of one engine, which must outlive it.
class Switch {
 public:
  /// Throws RunError if the Ports cannot keep the personality's latency.
  Switch(Port& first, Port& second, const Personality& personality);
  Switch(const Switch&) = delete;
  Switch& operator=(const Switch&) = delete;
  ~Switch();

 private:
  Port& first_;
  Port& second_;
};

}  // namespace rocelab
