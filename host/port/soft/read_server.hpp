#pragma once

#include "port/soft/pauses.hpp"

namespace rocelab {

/// Answers READs in order, with the ACKs and NAKs of their connections in between.
class ReadServer {
 public:
  explicit ReadServer(std::pmr::memory_resource* memory) : jobs_(memory) {}

  void add(const Departure& acknowledgement) { jobs_.push_back({acknowledgement}); }
  /// `first` has the first response's PSN and AETH.
  void add(const Departure& first, Bytes length, std::uint32_t mtu) {
    jobs_.push_back({first, length.count, mtu});
  }

  std::size_t waiting() const { return jobs_.size(); }
  Time next_due(const Pauses& pauses) const { return pauses.head_time_of(jobs_); }
  Departure take();

 private:
  struct Job : Departure {
    std::uint64_t left = 0;
    /// Zero for an ACK or a NAK.
    std::uint32_t mtu = 0;
  };

  Fifo<Job> jobs_;
};

}  // namespace rocelab
