#pragma once

#include <atomic>

#include <boost/core/noncopyable.hpp>
#include <rte_mbuf.h>

#include "engine/dpdk/eal.hpp"
#include "engine/dpdk/nic.hpp"

namespace rocelab {

/// The offset of the timestamp in an mbuf, and the mbuf flags that the engine uses.
struct StampLayout {
  int offset = 0;
  /// The flag for a receive timestamp.
  std::uint64_t rx_flag = 0;
  /// The flag for a transmit time that the NIC must wait for.
  std::uint64_t tx_flag = 0;
  /// Only a RingEnd sets this flag. A real NIC drops a frame with a bad FCS.
  std::uint64_t bad_fcs = 0;

  /// Registers the field and the flags with DPDK, and returns where they are. Throws RunError.
  static StampLayout registered();
  /// The mbuf's timestamp field.
  std::uint64_t& of(rte_mbuf* mbuf) const;
};

/// A copy of a frame, in as many mbufs as it takes. Null if the pool is empty.
rte_mbuf* to_mbuf(Octets frame, rte_mempool* pool);

struct EthSetup {
  NicFacts facts;
  std::uint64_t rx_offloads = 0;
  std::uint64_t tx_offloads = 0;
  std::uint16_t mtu = 0;
  /// If the driver does not count overflows of its receive queue, the size of that queue; otherwise
  /// zero. Reading this many frames without emptying the queue counts as an overflow.
  std::size_t uncounted_queue_depth = 0;
  /// If set, this replaces the device's clock.
  std::function<Time()> clock;
  /// The number of mbufs in the receive pool. Each transmit pool has half as many.
  unsigned buffers = 8191;
};

/// A Nic on a DPDK ethdev port, which the destructor closes.
class EthPort final : public Nic, private boost::noncopyable {
 public:
  /// Configures and starts the port. Throws RunError.
  EthPort(std::uint16_t id, EthSetup setup);
  ~EthPort() override;

  std::uint16_t id() const { return id_; }
  NicFacts& facts() { return setup_.facts; }
  rte_mempool* receiving_pool() const { return rx_pool_.get(); }
  const StampLayout& stamps() const { return stamps_; }
  void count_missed() { ++overflows_; }

  const NicFacts& facts() const override { return setup_.facts; }
  NicCounts counts() const override;
  std::optional<Rate> link() const override;
  std::span<const Incoming> receive() override;
  void stage(Octets frame) override;
  void stage(std::span<const PrebuiltFrame> frames) override;
  void hold_until(std::uint64_t ticks) override { next_tx_ticks_ = ticks; }
  bool flush() override;
  void clear() override;
  std::uint64_t read_clock() override;

 private:
  static constexpr std::size_t max_staged = 2048;
  /// The most bytes that are read of a frame in chained mbufs.
  static constexpr std::size_t longest_chain = 65536;

  void configure();
  void zero_blank_pool();
  void release_received();
  std::size_t fix_kernel_frames(std::size_t count);
  void stage_burst(std::span<const PrebuiltFrame> frames);
  /// Accepts `count` mbufs that have just been written to the end of `staged_`. It may flush.
  void add_staged(std::size_t count);

  std::uint16_t id_;
  EthSetup setup_;
  StampLayout stamps_ = StampLayout::registered();
  eal::Pool rx_pool_{nullptr, rte_mempool_free};
  /// The transmit pool for copied frames.
  eal::Pool copy_pool_{nullptr, rte_mempool_free};
  /// The transmit pool of zeroed buffers, for prebuilt frames.
  eal::Pool blank_pool_{nullptr, rte_mempool_free};
  std::array<std::uint8_t, 6> own_mac_{};

  /// The mbufs of the latest `receive`, which the next one frees.
  std::array<rte_mbuf*, burst> received_{};
  std::size_t received_count_ = 0;
  std::array<Incoming, burst> incoming_{};
  /// Buffers in which to reassemble frames that arrived in several mbufs.
  std::unique_ptr<std::array<std::array<std::uint8_t, longest_chain>, burst>> joined_;
  /// The frames read since the receive queue was last empty.
  std::size_t backlog_ = 0;

  /// The frames that the next `flush` will send.
  std::array<rte_mbuf*, max_staged> staged_{};
  std::size_t staged_count_ = 0;
  /// The transmit time of the next frame staged, in ticks of the NIC's clock.
  std::optional<std::uint64_t> next_tx_ticks_;

  std::atomic<std::uint64_t> partial_sends_ = 0;
  std::atomic<std::uint64_t> empty_pool_ = 0;
  std::atomic<std::uint64_t> overflows_ = 0;
};

}  // namespace rocelab
