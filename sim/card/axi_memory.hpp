#pragma once

#include <deque>
#include <map>
#include <span>
#include <vector>

#include "sim/card/design.hpp"
#include "sim/card/pages.hpp"
#include "sim/cycle.hpp"

namespace rocelab::sim {

/// Card memory behind the design's AXI master, with latency and seeded back-pressure. A burst
/// outside every buffer gets an error response; one that breaks AXI's rules throws
/// std::logic_error.
class AxiMemory {
 public:
  /// Each channel stalls in `stall_percent` of all cycles, chosen by the seed and the cycle alone.
  AxiMemory(const MemoryPins& pins, std::uint64_t seed, unsigned stall_percent)
      : pins_(pins), seed_(seed), stall_percent_(stall_percent) {}

  /// Returns its address. New memory holds rubbish.
  std::uint64_t allocate(std::size_t size);
  void release(std::uint64_t address) { buffers_.erase(address); }
  /// Neither does anything unless the range lies within one buffer.
  void read(std::uint64_t address, std::span<std::uint8_t> into);
  void write(std::uint64_t address, std::span<const std::uint8_t> bytes);

  /// No response is due before this.
  Cycle next_work() const;
  void drive(Cycle cycle);

 private:
  struct Burst {
    std::uint64_t address;
    std::size_t words;
    Cycle due = 0;
    bool failed = false;
  };
  /// Memory takes the data only as it responds, so a host that reads early sees stale words.
  struct Write {
    Burst burst;
    std::vector<std::uint8_t> data;
  };

  std::span<std::uint8_t> at(std::uint64_t address, std::size_t size);
  bool stalls(Cycle cycle, unsigned channel) const;
  Burst accept(std::uint64_t address, unsigned length, Cycle cycle);
  void drive_reads(Cycle cycle);
  void drive_writes(Cycle cycle);
  void drive_responses(Cycle cycle);

  MemoryPins pins_;
  std::uint64_t seed_;
  unsigned stall_percent_;
  std::map<std::uint64_t, Pages> buffers_;
  // Above 32 bits, so that both halves of a base register matter.
  std::uint64_t next_address_ = std::uint64_t{5} << 32;
  std::deque<Burst> reads_;
  std::deque<Write> filling_;
  std::deque<Write> responses_;
};

}  // namespace rocelab::sim
