#include "sim/card/axi_memory.hpp"

#include <algorithm>
#include <cstring>
#include <stdexcept>

#include "Vrocelab_engine.h"
#include "base/random.hpp"

namespace rocelab::sim {
namespace {

constexpr std::size_t word_bytes = 64;
constexpr std::size_t page = 4096;
// About 120 ns, as HBM has.
constexpr Cycle latency = 40;
constexpr std::uint8_t decode_error = 3;

}  // namespace

std::uint64_t AxiMemory::allocate(std::size_t size) {
  const std::uint64_t address = next_address_;
  buffers_[address].assign(size, 0xdb);
  next_address_ += (size / page + 2) * page;
  return address;
}

std::span<std::uint8_t> AxiMemory::at(std::uint64_t address, std::size_t size) {
  auto buffer = buffers_.upper_bound(address);
  if (buffer == buffers_.begin()) return {};
  --buffer;
  const std::uint64_t offset = address - buffer->first;
  if (offset + size > buffer->second.size()) return {};
  return std::span(buffer->second).subspan(offset, size);
}

bool AxiMemory::stalls(Cycle cycle, unsigned channel) const {
  return Random(seed_ ^ (cycle * 4 + channel)).next() % 100 < stall_percent_;
}

AxiMemory::Burst AxiMemory::accept(std::uint64_t address, unsigned length, Cycle cycle) {
  const std::size_t size = (length + std::size_t{1}) * word_bytes;
  if (address % word_bytes != 0 || address % page + size > page) {
    throw std::logic_error("the design made an AXI burst that is unaligned or crosses 4 KiB");
  }
  return {address, length + std::size_t{1}, cycle + latency, at(address, size).empty()};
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
  const bool gives = !reads_.empty() && reads_.front().due <= cycle && !stalls(cycle, 0);
  design_.m_rvalid_i = gives ? 1 : 0;
  if (gives) {
    Burst& burst = reads_.front();
    const std::span<std::uint8_t> word = at(burst.address, word_bytes);
    std::memset(design_.m_rdata_i.data(), 0, word_bytes);
    if (!word.empty()) std::memcpy(design_.m_rdata_i.data(), word.data(), word_bytes);
    design_.m_rresp_i = burst.failed ? decode_error : 0;
    design_.m_rlast_i = burst.words == 1 ? 1 : 0;
    burst.address += word_bytes;
    if (--burst.words == 0) reads_.pop_front();
  }
  const bool takes = design_.m_arvalid_o != 0 && !stalls(cycle, 1);
  design_.m_arready_i = takes ? 1 : 0;
  if (takes) reads_.push_back(accept(design_.m_araddr_o, design_.m_arlen_o, cycle));
}

void AxiMemory::drive_writes(Cycle cycle) {
  // AXI lets a slave wait for the data before it takes the address.
  const bool takes_address =
      design_.m_awvalid_o != 0 && design_.m_wvalid_o != 0 && !stalls(cycle, 2);
  design_.m_awready_i = takes_address ? 1 : 0;
  if (takes_address) filling_.push_back({accept(design_.m_awaddr_o, design_.m_awlen_o, cycle), {}});

  const bool takes_data = design_.m_wvalid_o != 0 && !filling_.empty() && !stalls(cycle, 3);
  design_.m_wready_i = takes_data ? 1 : 0;
  if (!takes_data) return;
  Write& write = filling_.front();
  write.data.resize(write.data.size() + word_bytes);
  std::memcpy(&write.data[write.data.size() - word_bytes], design_.m_wdata_o.data(), word_bytes);
  const bool full = write.data.size() == write.burst.words * word_bytes;
  if (full != (design_.m_wlast_o != 0))
    throw std::logic_error("the design's WLAST disagrees with its AWLEN");
  if (!full) return;
  write.burst.due = cycle + latency;
  responses_.push_back(std::move(write));
  filling_.pop_front();
}

void AxiMemory::drive_responses(Cycle cycle) {
  const bool responds = !responses_.empty() && responses_.front().burst.due <= cycle;
  design_.m_bvalid_i = responds ? 1 : 0;
  if (!responds) return;
  const Write& write = responses_.front();
  design_.m_bresp_i = write.burst.failed ? decode_error : 0;
  if (design_.m_bready_o == 0) return;
  const std::span<std::uint8_t> target = at(write.burst.address, write.data.size());
  if (!target.empty()) std::ranges::copy(write.data, target.begin());
  responses_.pop_front();
}

}  // namespace rocelab::sim
