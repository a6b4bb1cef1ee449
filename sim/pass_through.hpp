#pragma once

#include "engine/soft/soft_port.hpp"
#include "sim/cable.hpp"
#include "testbed/testbed.hpp"

namespace rocelab::sim {

/// Two zero-delay Ports that forward between two cables of the same rate. The devices see a single
/// cable, and rules can act on the frames in the middle of it. A design's frames are not whole when
/// they start, so each of those is delayed by up to its own time on the wire.
class PassThrough {
 public:
  PassThrough(Cable::End& upstream, Cable::End& downstream);

  /// The two Ports, on which a caller can set rules.
  Line line() { return {&upstream_, &downstream_}; }

 private:
  CableLink upstream_link_;
  CableLink downstream_link_;
  SoftPort upstream_;
  SoftPort downstream_;
  std::array<Subscription, 2> pause_relays_;
};

}  // namespace rocelab::sim
