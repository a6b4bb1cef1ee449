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
  /// Each channel stalls in `stall_percent` of all cycles, chosen only by the seed and the cycle.
  AxiMemory(const MemoryPins& pins, std::uint64_t seed, unsigned stall_percent)
      : pins_(pins), seed_(seed), stall_percent_(stall_percent) {}

  /// Returns the new buffer's address. Its initial contents are junk.
  std::uint64_t allocate(std::size_t size);
  void release(std::uint64_t address) { buffers_.erase(address); }
  /// `read` and `write` do nothing unless the range lies within one buffer.
  void read(std::uint64_t address, std::span<std::uint8_t> into);
  void write(std::uint64_t address, std::span<const std::uint8_t> bytes);

  /// The first cycle in which a response is due.
  Cycle next_work() const;
  /// Sets the design's inputs for this cycle, and completes the handshakes that they allow.
  void drive(Cycle cycle);

 private:
  struct Burst {
    std::uint64_t address;
    std::size_t words;
    /// When the read data or the write response may be returned.
    Cycle due = 0;
    bool failed = false;
  };
  /// Data reaches the memory only with the write response, so a host that reads early sees stale
  /// words.
  struct Write {
    Burst burst;
    std::vector<std::uint8_t> data;
  };

  /// Returns an empty span unless the range lies within one buffer.
  std::span<std::uint8_t> stored_bytes(std::uint64_t address, std::size_t size);
  /// `channel` is 0 for read data, 1 for read address, 2 for write address and 3 for write data.
  bool stalls(Cycle cycle, unsigned channel) const;
  /// `axi_len` is the burst's words minus one.
  Burst accept(std::uint64_t address, unsigned axi_len, Cycle cycle);
  void drive_reads(Cycle cycle);
  void drive_writes(Cycle cycle);
  void drive_responses(Cycle cycle);

  MemoryPins pins_;
  std::uint64_t seed_;
  unsigned stall_percent_;
  /// By start address.
  std::map<std::uint64_t, Pages> buffers_;
  // Addresses start above 32 bits, so that both halves of a base register matter.
  std::uint64_t next_address_ = std::uint64_t{5} << 32;
  std::deque<Burst> reads_;
  /// Writes that still await data.
  std::deque<Write> open_writes_;
  /// Writes that have their data, and await their response.
  std::deque<Write> responses_;
};

}  // namespace rocelab::sim
