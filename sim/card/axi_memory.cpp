#include "sim/card/axi_memory.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <stdexcept>

#include "common/random.hpp"

namespace rocelab::sim {
namespace {

constexpr std::size_t word_bytes = 64;
constexpr std::size_t page_bytes = 4096;
// The memory's latency is about 120 ns, like that of HBM.
constexpr Cycle latency_cycles = 40;
constexpr std::uint8_t decode_error = 3;

/// Bytes are stored XORed with a constant, so that untouched pages read as junk and not as zeros.
constexpr std::uint8_t scrambled(std::uint8_t byte) { return byte ^ 0xdb; }

}  // namespace

std::uint64_t AxiMemory::allocate(std::size_t size) {
  const std::uint64_t address = next_address_;
  buffers_.emplace(address, size);
  // Leave an unmapped page between buffers, so that an overrun gets an error response.
  next_address_ += (size / page_bytes + 2) * page_bytes;
  return address;
}

std::span<std::uint8_t> AxiMemory::stored_bytes(std::uint64_t address, std::size_t size) {
  auto buffer = buffers_.upper_bound(address);
  if (buffer == buffers_.begin()) return {};
  --buffer;
  const std::uint64_t offset = address - buffer->first;
  const std::span<std::uint8_t> bytes = buffer->second.bytes();
  return offset + size > bytes.size() ? bytes.first(0) : bytes.subspan(offset, size);
}

void AxiMemory::read(std::uint64_t address, std::span<std::uint8_t> into) {
  std::ranges::transform(stored_bytes(address, into.size()), into.begin(), scrambled);
}

void AxiMemory::write(std::uint64_t address, std::span<const std::uint8_t> bytes) {
  const std::span<std::uint8_t> target = stored_bytes(address, bytes.size());
  std::ranges::transform(bytes.first(target.size()), target.begin(), scrambled);
}

bool AxiMemory::stalls(Cycle cycle, unsigned channel) const {
  return Random(seed_ ^ (cycle * 4 + channel)).next() % 100 < stall_percent_;
}

AxiMemory::Burst AxiMemory::accept(std::uint64_t address, unsigned axi_len, Cycle cycle) {
  const std::size_t size = (axi_len + std::size_t{1}) * word_bytes;
  if (address % word_bytes != 0 || address % page_bytes + size > page_bytes) {
    throw std::logic_error("the design made an AXI burst that is unaligned or crosses 4 KiB");
  }
  return {address, axi_len + std::size_t{1}, cycle + latency_cycles,
          stored_bytes(address, size).empty()};
}

Cycle AxiMemory::next_work() const {
  return std::min(reads_.empty() ? no_cycle : reads_.front().due,
                  responses_.empty() ? no_cycle : responses_.front().burst.due);
}

void AxiMemory::drive(Cycle cycle) {
  drive_reads(cycle);
  drive_responses(cycle);
  drive_writes(cycle);
}

void AxiMemory::drive_reads(Cycle cycle) {
  const bool returns_data = !reads_.empty() && reads_.front().due <= cycle && !stalls(cycle, 0);
  pins_.rvalid = returns_data ? 1 : 0;
  if (returns_data) {
    Burst& burst = reads_.front();
    std::array<std::uint8_t, word_bytes> word{};
    read(burst.address, word);
    std::memcpy(pins_.rdata, word.data(), word_bytes);
    pins_.rresp = burst.failed ? decode_error : 0;
    pins_.rlast = burst.words == 1 ? 1 : 0;
    burst.address += word_bytes;
    if (--burst.words == 0) reads_.pop_front();
  }
  const bool takes_address = pins_.arvalid != 0 && !stalls(cycle, 1);
  pins_.arready = takes_address ? 1 : 0;
  if (takes_address) reads_.push_back(accept(pins_.araddr, pins_.arlen, cycle));
}

void AxiMemory::drive_writes(Cycle cycle) {
  // AXI lets a slave wait for the data before it takes the address.
  const bool takes_address = pins_.awvalid != 0 && pins_.wvalid != 0 && !stalls(cycle, 2);
  pins_.awready = takes_address ? 1 : 0;
  if (takes_address) open_writes_.push_back({accept(pins_.awaddr, pins_.awlen, cycle), {}});

  const bool takes_data = pins_.wvalid != 0 && !open_writes_.empty() && !stalls(cycle, 3);
  pins_.wready = takes_data ? 1 : 0;
  if (!takes_data) return;
  auto& [burst, data] = open_writes_.front();
  data.resize(data.size() + word_bytes);
  std::memcpy(&data[data.size() - word_bytes], pins_.wdata, word_bytes);
  const bool full = data.size() == burst.words * word_bytes;
  if (full != (pins_.wlast != 0))
    throw std::logic_error("the design's WLAST disagrees with its AWLEN");
  if (!full) return;
  burst.due = cycle + latency_cycles;
  responses_.push_back(std::move(open_writes_.front()));
  open_writes_.pop_front();
}

void AxiMemory::drive_responses(Cycle cycle) {
  const bool responds = !responses_.empty() && responses_.front().burst.due <= cycle;
  pins_.bvalid = responds ? 1 : 0;
  if (!responds) return;
  const auto& [burst, data] = responses_.front();
  pins_.bresp = burst.failed ? decode_error : 0;
  if (pins_.bready == 0) return;
  write(burst.address, data);
  responses_.pop_front();
}

}  // namespace rocelab::sim
