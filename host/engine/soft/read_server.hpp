#pragma once

#include "engine/soft/pauses.hpp"

namespace rocelab {

/// Generates READ responses in order. The ACKs and NAKs of the same connections pass through its
/// queue, so that they cannot overtake a response.
class ReadServer {
 public:
  explicit ReadServer(std::pmr::memory_resource* memory) : replies_(memory) {}

  void add(const Departure& acknowledgement) { replies_.push_back({acknowledgement}); }
  /// Queues a READ of `length` bytes. `first` has the PSN and AETH of its first response.
  void add(const Departure& first, Bytes length, std::uint32_t mtu) {
    replies_.push_back({first, length.count, mtu});
  }

  std::size_t waiting() const { return replies_.size(); }
  Time next_due(const Pauses& pauses) const { return pauses.head_time_of(replies_); }
  Departure take();

 private:
  /// A queued READ, ACK or NAK. For a READ, the Departure is its next response.
  struct Reply : Departure {
    std::uint64_t bytes_left = 0;
    /// The connection's MTU for a READ, and zero for an ACK or a NAK.
    std::uint32_t mtu = 0;
  };

  Fifo<Reply> replies_;
};

}  // namespace rocelab
