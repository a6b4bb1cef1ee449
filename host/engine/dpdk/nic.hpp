#pragma once

#include <functional>
#include <memory>

#include "engine/dpdk/device_name.hpp"
#include "engine/soft/departure.hpp"

namespace rocelab {

/// A DPDK device's identity and capabilities.
struct NicFacts {
  enum class Kind : std::uint8_t {
    physical,
    /// A virtual device that works in memory, such as net_ring.
    in_memory,
    /// A virtual device that goes through the kernel, such as net_af_packet.
    kernel,
  };

  std::string name;
  std::string driver;
  Kind kind = Kind::in_memory;
  /// Whether the NIC timestamps received frames with a readable clock.
  bool has_rx_timestamps = false;
  /// Whether the NIC schedules transmissions by a readable clock.
  bool has_tx_scheduling = false;
  /// Whether the NIC is known to pass pause frames to the engine, instead of consuming them.
  bool passes_pauses = false;
  /// Whether a flow rule steers UDP port 4791 to the engine.
  bool has_roce_flow_rule = false;
  /// The length of the longest frame, without FCS.
  std::size_t longest_frame = 0;

  bool has_clock() const { return has_rx_timestamps || has_tx_scheduling; }
};

/// Error counts since the Nic was opened.
struct NicCounts {
  /// Bursts of which the port accepted only some frames. The rest were retried.
  std::uint64_t partial_sends = 0;
  /// Frames that found no buffer, on their way out or in.
  std::uint64_t empty_pool = 0;
  /// Frames that arrived while the receive queue was full.
  std::uint64_t missed = 0;
  /// Frames that the port accepted but failed to send.
  std::uint64_t refused = 0;
  /// Received frames that the port discarded as damaged.
  std::uint64_t damaged = 0;
};

struct Incoming {
  Octets frame;
  /// The timestamp of the first bit, in ticks of the NIC's clock.
  std::optional<std::uint64_t> ticks;
  bool bad_fcs = false;
};

/// A DPDK port with one receive queue and one transmit queue. One thread at a time may send and
/// receive, which neither allocates nor locks. Any thread may call the const members.
class Nic {
 public:
  /// The most frames that one `receive` returns.
  static constexpr std::size_t burst = 64;

  virtual ~Nic() = default;

  virtual const NicFacts& facts() const = 0;
  virtual NicCounts counts() const = 0;
  /// Returns the link's rate, or nothing while the link is down.
  virtual std::optional<Rate> link() const = 0;

  /// Receives up to `burst` frames, which are valid until the next call. Fewer than `burst` means
  /// that the queue is now empty.
  virtual std::span<const Incoming> receive() = 0;

  /// Queues a frame for sending. Frames leave in the order staged, by the next `flush` at the
  /// latest.
  virtual void stage(Octets frame) = 0;
  virtual void stage(std::span<const PrebuiltFrame> frames) = 0;
  /// Sets the transmit time of the next frame staged. Needs NicFacts::has_tx_scheduling.
  virtual void hold_until(std::uint64_t ticks) = 0;
  /// Passes the staged frames to the port, and returns whether it accepted them all.
  virtual bool flush() = 0;
  /// Discards the frames that are waiting in either direction.
  virtual void clear() = 0;

  /// Reads the NIC's clock. Needs NicFacts::has_clock.
  virtual std::uint64_t read_clock() = 0;
};

/// Starts DPDK for these devices if need be, and opens them. They stay open until the process ends,
/// since a link takes seconds to come up again. Throws RunError.
std::vector<Nic*> open_nics(const std::vector<DeviceName>& devices);

/// Registers the calling thread with DPDK, which gives it a cache in each pool. Destroying the
/// result unregisters it.
[[nodiscard]] std::shared_ptr<void> register_thread();

/// The far end of a `net_ring` port, where a simulation stands in for a NIC's hardware.
class RingEnd {
 public:
  virtual ~RingEnd() = default;

  /// The port as the engine sees it. Its clock is the `now` given to `open_ring`, in picoseconds.
  virtual Nic& nic() = 0;
  /// Calls `take` with each frame that the Nic has sent, and its scheduled transmit time, if any.
  virtual void collect(const std::function<void(Octets, std::optional<Time>)>& take) = 0;
  /// Delivers a frame to the Nic's receive queue.
  virtual void offer(Octets frame, Time first_bit, bool bad_fcs) = 0;
};

/// Opens a `net_ring` port that claims the capabilities in `facts`. Throws RunError.
std::unique_ptr<RingEnd> open_ring(NicFacts facts, std::function<Time()> now);

}  // namespace rocelab
