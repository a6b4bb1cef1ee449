#pragma once

#include <atomic>

#include <boost/lockfree/spsc_queue.hpp>

#include "port/soft/command.hpp"

namespace rocelab {

/// What a polling core says of itself when it is asked.
struct CoreReport {
  Counters counters;
  Histogram round_trips;
  Histogram lateness;
  /// As in Exactness.
  Duration most_late{};
  Duration most_stamp_late{};
  std::uint64_t descheduled = 0;
  Duration longest_absence{};
  /// The longest absence, past the limit, in which frames were due or came.
  Duration harmful_absence{};
  /// The most that it fell behind a rate that it had to keep.
  Duration backlog{};
};

/// All that the host's thread and a polling core share. Neither ever waits for the other's lock.
struct Mailbox {
  struct Letter {
    /// The core's time when it wrote this.
    Time at;
    /// Without its bytes, of which this many follow in `bytes`.
    Record record;
    std::size_t length = 0;
    /// It is a frame for the tap, and no record.
    bool tapped = false;
  };

  boost::lockfree::spsc_queue<SoftCommand> commands{4096};
  boost::lockfree::spsc_queue<Letter> letters{1U << 17};
  boost::lockfree::spsc_queue<std::uint8_t> bytes{1U << 25};

  /// Every letter up to this time has been written.
  alignas(64) std::atomic<Time> progress;
  /// The core raises these, and the host zeroes them.
  alignas(64) std::atomic<Duration> sending_lag;
  std::atomic<Duration> receiving_lag;
  /// The host sets it, and the core clears it once it has filled in the report.
  alignas(64) std::atomic<bool> wants_report = false;
  CoreReport report;
};

inline void raise(std::atomic<Duration>& lag, Duration to) {
  Duration known = lag.load(std::memory_order_relaxed);
  while (known < to && !lag.compare_exchange_weak(known, to, std::memory_order_relaxed)) {
  }
}

}  // namespace rocelab
