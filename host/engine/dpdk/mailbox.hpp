#pragma once

#include <atomic>

#include <boost/lockfree/spsc_queue.hpp>

#include "engine/soft/command.hpp"
#include "engine/soft/soft_statistics.hpp"
#include "engine/timing_quality.hpp"

namespace rocelab {

/// A polling core's statistics, which it copies out when the host asks.
struct CoreReport {
  EngineStatistics statistics;
  /// The core fills in only the lateness and descheduling figures.
  TimingQuality quality;
  /// The longest time that the core was descheduled while frames were due or arriving.
  Duration descheduled_while_busy{};
  /// The furthest that the core fell behind the requested transmit rate.
  Duration backlog{};
};

/// The lock-free queues and flags that the host's thread shares with one polling core.
struct Mailbox {
  /// A record, or a tapped frame, on its way to the host.
  struct QueuedRecord {
    /// The core's time when it queued this entry.
    Time at;
    /// The record without its frame bytes. `length` bytes follow in the `bytes` queue.
    Record record;
    std::size_t length = 0;
    /// The entry is a frame for the tap, and not a record.
    bool tapped = false;
  };

  boost::lockfree::spsc_queue<SoftCommand> commands{4096};
  boost::lockfree::spsc_queue<QueuedRecord> records{1U << 17};
  boost::lockfree::spsc_queue<std::uint8_t> bytes{1U << 25};

  /// Every record up to this time has been queued.
  alignas(64) std::atomic<Time> progress;
  /// The worst timestamp errors; see DpdkEngine::lag. The core raises them, and the host resets
  /// them.
  alignas(64) std::atomic<Duration> sending_lag;
  std::atomic<Duration> receiving_lag;
  /// The host sets this flag, and the core clears it once it has filled in `report`.
  alignas(64) std::atomic<bool> wants_report = false;
  CoreReport report;
};

/// Raises `lag` to at least `value`, atomically.
inline void raise(std::atomic<Duration>& lag, Duration value) {
  Duration seen = lag.load(std::memory_order_relaxed);
  while (seen < value && !lag.compare_exchange_weak(seen, value, std::memory_order_relaxed)) {
  }
}

}  // namespace rocelab
