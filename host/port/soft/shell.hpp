#pragma once

#include "port/record.hpp"
#include "port/soft/departure.hpp"

namespace rocelab {

/// What a SoftEngine runs in: its way to the wire and to the host.
class Shell {
 public:
  virtual ~Shell() = default;

  /// It may keep the frame's memory, by moving from it. The engine keeps to the link's rate.
  virtual void transmit(Frame& frame, Time first_bit) = 0;
  virtual void print(std::span<const Impression> frames) = 0;
  /// `bytes` are what the record's own are to be.
  virtual void tell(Record& record, Octets bytes) = 0;
  /// The engine's next work may have moved.
  virtual void wake() = 0;
};

}  // namespace rocelab
