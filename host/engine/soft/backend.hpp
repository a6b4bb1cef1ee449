#pragma once

#include "engine/record.hpp"
#include "engine/soft/departure.hpp"

namespace rocelab {

/// Connects a SoftEngine to the wire and the host. SoftPort implements it for simulated time, and
/// Poller for DPDK.
class EngineBackend {
 public:
  virtual ~EngineBackend() = default;

  /// Sends a frame, and may move from it. The engine stays within the link's rate.
  virtual void transmit(Frame& frame, Time first_bit) = 0;
  virtual void transmit_prebuilt(std::span<const PrebuiltFrame> frames) = 0;
  /// Passes a record to the host. `bytes` are to become its Record::bytes.
  virtual void publish(Record& record, Octets bytes) = 0;
  /// Signals that SoftEngine::next_work may have changed.
  virtual void wake() = 0;
};

}  // namespace rocelab
