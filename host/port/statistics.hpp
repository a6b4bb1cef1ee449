#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <span>
#include <string_view>

#include "port/cycles.hpp"

namespace rocelab {

/// These cover every frame on the wire, recorded or not. Bytes leave out the FCS.
struct Counters {
  std::uint64_t sent = 0;
  std::uint64_t sent_bytes = 0;
  std::uint64_t late = 0;

  std::uint64_t received = 0;
  std::uint64_t received_bytes = 0;
  std::uint64_t runts = 0;
  std::uint64_t giants = 0;
  std::uint64_t bad_fcs = 0;
  std::uint64_t bad_icrc = 0;
  std::uint64_t bad_payloads = 0;
  /// Intact, but no pause, for no connection, and not forwarded.
  std::uint64_t foreign = 0;
  std::uint64_t pauses = 0;
  std::uint64_t marked = 0;
  std::uint64_t acks = 0;
  std::uint64_t naks = 0;
  std::uint64_t cnps = 0;
  std::uint64_t duplicates = 0;
  std::uint64_t ahead = 0;
  /// Answers that are missing from the histogram of round trips.
  std::uint64_t untimed = 0;

  /// Of the queue that leaves by this Port.
  std::uint64_t forwarded = 0;
  std::uint64_t queue_marks = 0;
  std::uint64_t queue_drops = 0;

  /// Overflows that nobody asked for: of frames to forward or to put off, of triggers of a reflex,
  /// and of records.
  std::uint64_t lost_frames = 0;
  std::uint64_t lost_reflexes = 0;
  std::uint64_t lost_records = 0;

  friend bool operator==(const Counters&, const Counters&) = default;
};

struct CounterField {
  std::string_view name;
  std::uint64_t Counters::* member;
};

/// In the order of their declaration, which is also the design's.
std::span<const CounterField> counter_fields();

/// Durations, counted in cycles of the 100G MAC. Each of the first 32 has a bucket, and each
/// doubling after that has 16, up to 13 s.
class Histogram {
 public:
  static constexpr std::size_t buckets = 464;
  static constexpr unsigned bucket_bits = 4;

  /// Every count of cycles is `excess` more than the duration that it stands for.
  explicit Histogram(Duration excess) : excess_(excess) {}
  Histogram() = default;

  static constexpr std::size_t bucket_of(std::uint64_t cycles) {
    const auto value = static_cast<std::uint32_t>(std::min<std::uint64_t>(cycles, 0xffff'ffff));
    const auto shift = static_cast<unsigned>(std::bit_width(value >> (bucket_bits + 1)));
    return (shift << bucket_bits) + (value >> shift);
  }

  std::size_t bucket_of(Duration duration) const {
    const auto picoseconds =
        static_cast<std::uint64_t>(std::clamp<Duration>(duration + excess_, 0s, 1min).count());
    constexpr std::uint64_t span = cycles::span_picoseconds;
    return bucket_of((picoseconds * cycles::per_span + span / 2) / span);
  }

  void add(Duration duration) { ++counts_[bucket_of(duration)]; }
  void add_to(std::size_t bucket, std::uint64_t count) { counts_.at(bucket) += count; }

  std::uint64_t count(std::size_t bucket) const { return counts_.at(bucket); }
  std::uint64_t total() const;
  /// The shortest and longest durations of a bucket, but for the rounding of each to a cycle.
  Duration low(std::size_t bucket) const;
  Duration high(std::size_t bucket) const;
  /// The bucket that holds the duration below which `share` of them lie. There must be some.
  std::size_t quantile(double share) const;

 private:
  Duration duration_of(std::uint64_t count) const;

  Duration excess_{};
  std::array<std::uint64_t, buckets> counts_{};
};

enum class Latency : std::uint8_t {
  /// From the first bit of a request that asks for an answer, to the last bit of the ACK or the
  /// first response that names its PSN.
  round_trip,
  /// From the time of a frame that has one to its first bit.
  lateness,
};

}  // namespace rocelab
