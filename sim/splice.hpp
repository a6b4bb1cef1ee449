#pragma once

#include "connect/testbed.hpp"
#include "port/soft/soft_port.hpp"
#include "sim/cable.hpp"

namespace rocelab::sim {

/// Two Ports that join two cables of one rate and take no time, so that rules can act in the middle
/// of what is one cable to the devices. Only frames that start whole may come.
class Splice {
 public:
  Splice(Cable::End& upstream, Cable::End& downstream);

  Line line() { return {&upstream_, &downstream_}; }

 private:
  CableLink upstream_link_;
  CableLink downstream_link_;
  SoftPort upstream_;
  SoftPort downstream_;
  std::array<Subscription, 2> pauses_;
};

}  // namespace rocelab::sim
