#pragma once

#include <functional>
#include <memory>

#include "port/dpdk/device_name.hpp"
#include "port/soft/departure.hpp"

namespace rocelab {

struct NicFacts {
  enum class Kind : std::uint8_t {
    physical,
    /// Software, with no wire behind it.
    in_memory,
    /// Software that calls into Linux.
    kernel,
  };

  std::string name;
  std::string driver;
  Kind kind = Kind::in_memory;
  /// It stamps arrivals, or holds frames until their time, by a clock that can be read.
  bool stamps = false;
  bool schedules = false;
  /// Pause frames are known to reach the engine.
  bool passes_pauses = false;
  /// A flow rule brings UDP 4791 to the engine.
  bool steered = false;
  /// Without FCS.
  std::size_t longest_frame = 0;
};

/// Since the Nic was opened.
struct NicCounts {
  /// Bursts of which the port took only some frames. The rest were offered again.
  std::uint64_t partial_sends = 0;
  /// Frames that found no buffer, on their way out or in.
  std::uint64_t empty_pool = 0;
  /// Frames that came while the receive queue was full.
  std::uint64_t missed = 0;
  /// Frames that the port took and could not send, and damaged ones that it did not pass on.
  std::uint64_t refused = 0;
  std::uint64_t damaged = 0;
};

struct Incoming {
  Octets frame;
  /// Of its first bit, by the NIC's clock.
  std::optional<std::uint64_t> ticks;
  bool bad_fcs = false;
};

/// One queue each way of a DPDK port. One thread at a time moves frames, and that allocates nothing
/// and takes no lock. Any thread may call the const members.
class Nic {
 public:
  static constexpr std::size_t burst = 64;

  virtual ~Nic() = default;

  virtual const NicFacts& facts() const = 0;
  virtual NicCounts counts() const = 0;
  /// Empty while the link is down.
  virtual std::optional<Rate> link() const = 0;

  /// Fewer than a burst means that no more were waiting. They live until the next call.
  virtual std::span<const Incoming> receive() = 0;

  /// Frames leave in the order staged, by the next `flush` at the latest.
  virtual void stage(Octets frame) = 0;
  virtual void stage(std::span<const Impression> frames) = 0;
  /// For the next frame that is staged, on a NIC that `schedules`.
  virtual void hold_until(std::uint64_t ticks) = 0;
  /// Returns whether the port has taken them all.
  virtual bool flush() = 0;
  /// Forgets the frames that wait in either direction.
  virtual void clear() = 0;

  /// On a NIC that `stamps` or `schedules`.
  virtual std::uint64_t read_clock() = 0;
};

/// Starts DPDK for these devices if need be, and opens them. They stay open until the process ends,
/// since a link takes seconds to come up again. Throws RunError.
std::vector<Nic*> open_nics(const std::vector<DeviceName>& devices);

/// For as long as the result lives, DPDK's pools keep a cache for the calling thread.
[[nodiscard]] std::shared_ptr<void> enlist_thread();

/// The far end of a `net_ring` port, where a simulation stands in for a NIC's hardware.
class RingEnd {
 public:
  virtual ~RingEnd() = default;

  /// Its clock counts picoseconds, and shows what `now` gives.
  virtual Nic& nic() = 0;
  /// Calls `take` with each frame that the Nic has sent, and the time that it is held until.
  virtual void collect(const std::function<void(Octets, std::optional<Time>)>& take) = 0;
  virtual void offer(Octets frame, Time first_bit, bool bad_fcs) = 0;
};

/// The Nic has `facts`, whatever its driver's are. Throws RunError.
std::unique_ptr<RingEnd> open_ring(NicFacts facts, std::function<Time()> now);

}  // namespace rocelab
