#pragma once

#include "port/port.hpp"
#include "traits/trait.hpp"

namespace rocelab {

/// The receiving half of reliable connections. Every answer is a reflex of the Port, so this only
/// arms them.
class Responder {
 public:
  /// Throws RunError if the Port cannot be as quick as the personality.
  Responder(Port& port, const Personality& personality);

  /// Starts answering on a connected QP, from its expected PSN.
  void accept(Qpn qp);

 private:
  Port& port_;
  Personality personality_;
};

}  // namespace rocelab
