#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <span>
#include <string_view>

#include "engine/cycles.hpp"

namespace rocelab {

/// A Port's counters. They cover every frame, recorded or not. Byte counts exclude the FCS.
struct Counters {
  std::uint64_t sent = 0;
  std::uint64_t sent_bytes = 0;
  /// Sent frames with Record::late.
  std::uint64_t late = 0;

  std::uint64_t received = 0;
  std::uint64_t received_bytes = 0;
  std::uint64_t runts = 0;
  std::uint64_t giants = 0;
  std::uint64_t bad_fcs = 0;
  std::uint64_t bad_icrc = 0;
  std::uint64_t bad_payloads = 0;
  /// Intact frames that are not pause frames, belong to no connection, and are not forwarded.
  std::uint64_t foreign = 0;
  /// Received pause frames, ECN-marked packets, ACKs, NAKs and CNPs.
  std::uint64_t pauses = 0;
  std::uint64_t marked = 0;
  std::uint64_t acks = 0;
  std::uint64_t naks = 0;
  std::uint64_t cnps = 0;
  /// Received requests whose PSN was before the expected one.
  std::uint64_t duplicates = 0;
  /// Received requests whose PSN was after the expected one.
  std::uint64_t ahead = 0;
  /// ACKs and responses that matched no remembered request, and so have no round-trip time.
  std::uint64_t untimed = 0;

  /// These three count the forwarding queue that sends on this Port.
  std::uint64_t forwarded = 0;
  std::uint64_t queue_marks = 0;
  std::uint64_t queue_drops = 0;

  /// Unintended overflows: of frames to forward or delay, of pending reflexes, and of records.
  std::uint64_t lost_frames = 0;
  std::uint64_t lost_reflexes = 0;
  std::uint64_t lost_records = 0;

  friend bool operator==(const Counters&, const Counters&) = default;
};

struct CounterField {
  std::string_view name;
  std::uint64_t Counters::* member;
};

/// The counters in declaration order, which is also their order in the RTL.
std::span<const CounterField> counter_fields();

/// A log-linear histogram of durations, in cycles of the 100G MAC. Each of the first 32 values has
/// its own bucket, and each doubling after that has 16, up to 13 s.
class Histogram {
 public:
  static constexpr std::size_t buckets = 464;
  /// Each doubling of the duration is divided into 2^`bucket_bits` buckets.
  static constexpr unsigned bucket_bits = 4;

  /// `excess` is a constant, such as a MAC's latency, by which the engine's measurements are too
  /// long. `low` and `high` subtract it.
  explicit Histogram(Duration excess) : excess_(excess) {}
  Histogram() = default;

  static constexpr std::size_t bucket_of(std::uint64_t cycles) {
    const auto value = static_cast<std::uint32_t>(std::min<std::uint64_t>(cycles, 0xffff'ffff));
    // Keep the value's top five bits. Each low bit that is shifted out moves it 16 buckets up.
    const auto shift = static_cast<unsigned>(std::bit_width(value >> (bucket_bits + 1)));
    return (shift << bucket_bits) + (value >> shift);
  }

  std::size_t bucket_of(Duration duration) const {
    const auto picoseconds =
        static_cast<std::uint64_t>(std::clamp<Duration>(duration + excess_, 0s, 1min).count());
    // Round to the nearest cycle.
    constexpr std::uint64_t span = cycles::span_picoseconds;
    return bucket_of((picoseconds * cycles::per_span + span / 2) / span);
  }

  void add(Duration duration) { ++counts_[bucket_of(duration)]; }
  void add_to(std::size_t bucket, std::uint64_t count) { counts_.at(bucket) += count; }

  std::uint64_t count(std::size_t bucket) const { return counts_.at(bucket); }
  std::uint64_t total() const;
  /// The shortest and longest durations of a bucket, ignoring the rounding to whole cycles.
  Duration low(std::size_t bucket) const;
  Duration high(std::size_t bucket) const;
  /// The bucket that holds the quantile `share`, such as 0.99. The histogram must not be empty.
  std::size_t quantile(double share) const;

 private:
  Duration duration_of(std::uint64_t cycle_count) const;

  Duration excess_{};
  std::array<std::uint64_t, buckets> counts_{};
};

enum class Latency : std::uint8_t {
  /// The time from the first bit of a request that needs an ACK or a response, to the last bit of
  /// the ACK or first response with its PSN.
  round_trip,
  /// The time from a frame's scheduled time to its first bit. Frames with no scheduled time are
  /// left out.
  lateness,
};

}  // namespace rocelab
