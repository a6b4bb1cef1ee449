#pragma once

#include <atomic>

#include <rte_mbuf.h>

#include "port/dpdk/eal.hpp"
#include "port/dpdk/nic.hpp"

namespace rocelab {

/// Where an mbuf has its time, and the flags that say so.
struct StampLayout {
  int offset = 0;
  std::uint64_t received = 0;
  std::uint64_t held = 0;
  /// Set only by a RingEnd: a real NIC drops such a frame.
  std::uint64_t bad_fcs = 0;

  /// Throws RunError.
  static StampLayout registered();
  std::uint64_t& of(rte_mbuf* mbuf) const;
};

/// A copy of a frame, in as many mbufs as it takes. Null if the pool is empty.
rte_mbuf* to_mbuf(Octets frame, rte_mempool* pool);

struct EthSetup {
  NicFacts facts;
  std::uint64_t rx_offloads = 0;
  std::uint64_t tx_offloads = 0;
  std::uint16_t mtu = 0;
  /// Of a queue that overflows without counting.
  std::size_t silent_depth = 0;
  /// Instead of the device's own.
  std::function<Time()> clock;
  /// Of buffers in each pool.
  unsigned buffers = 8191;
};

/// A port of DPDK's ethdev, which it closes when it goes.
class EthPort final : public Nic {
 public:
  /// Configures and starts it. Throws RunError.
  EthPort(std::uint16_t id, EthSetup setup);
  EthPort(const EthPort&) = delete;
  EthPort& operator=(const EthPort&) = delete;
  ~EthPort() override;

  std::uint16_t id() const { return id_; }
  NicFacts& facts() { return setup_.facts; }
  rte_mempool* receiving_pool() const { return receiving_.get(); }
  const StampLayout& stamps() const { return stamps_; }
  void count_missed() { ++overflows_; }

  const NicFacts& facts() const override { return setup_.facts; }
  NicCounts counts() const override;
  std::optional<Rate> link() const override;
  std::span<const Incoming> receive() override;
  void stage(Octets frame) override;
  void stage(std::span<const Impression> frames) override;
  void hold_until(std::uint64_t ticks) override { hold_ = ticks; }
  bool flush() override;
  void clear() override;
  std::uint64_t read_clock() override;

 private:
  static constexpr std::size_t most_staged = 2048;
  static constexpr std::size_t longest_chain = 65536;

  void configure();
  void blank_pool();
  void release_received();
  std::size_t tidy_kernel_frames(std::size_t count);
  void stage_burst(std::span<const Impression> frames);
  void add_staged(std::size_t count);

  std::uint16_t id_;
  EthSetup setup_;
  StampLayout stamps_ = StampLayout::registered();
  eal::Pool receiving_{nullptr, rte_mempool_free};
  /// For frames that are copied; and for Stencils, with zeros where the payload lies.
  eal::Pool copies_{nullptr, rte_mempool_free};
  eal::Pool blanks_{nullptr, rte_mempool_free};
  std::array<std::uint8_t, 6> own_mac_{};

  std::array<rte_mbuf*, burst> received_{};
  std::size_t received_count_ = 0;
  std::array<Incoming, burst> incoming_{};
  /// For frames that came in several mbufs.
  std::unique_ptr<std::array<std::array<std::uint8_t, longest_chain>, burst>> joined_;
  std::size_t backlog_ = 0;

  std::array<rte_mbuf*, most_staged> staged_{};
  std::size_t staged_count_ = 0;
  std::optional<std::uint64_t> hold_;

  std::atomic<std::uint64_t> partial_sends_ = 0;
  std::atomic<std::uint64_t> empty_pool_ = 0;
  std::atomic<std::uint64_t> overflows_ = 0;
};

}  // namespace rocelab
