#include "engine/statistics.hpp"

#include <numeric>

#include "common/quantiles.hpp"

namespace rocelab {
namespace {

/// Returns the smallest number of cycles that falls in a bucket.
std::uint64_t first_of(std::size_t bucket) {
  constexpr unsigned bucket_bits = Histogram::bucket_bits;
  const std::size_t shift = std::max<std::size_t>(bucket >> bucket_bits, 1) - 1;
  return (bucket - (shift << bucket_bits)) << shift;
}

}  // namespace

std::span<const CounterField> counter_fields() {
  static constexpr auto fields = std::to_array<CounterField>({
      {"sent", &Counters::sent},
      {"sent_bytes", &Counters::sent_bytes},
      {"late", &Counters::late},
      {"received", &Counters::received},
      {"received_bytes", &Counters::received_bytes},
      {"runts", &Counters::runts},
      {"giants", &Counters::giants},
      {"bad_fcs", &Counters::bad_fcs},
      {"bad_icrc", &Counters::bad_icrc},
      {"bad_payloads", &Counters::bad_payloads},
      {"foreign", &Counters::foreign},
      {"pauses", &Counters::pauses},
      {"marked", &Counters::marked},
      {"acks", &Counters::acks},
      {"naks", &Counters::naks},
      {"cnps", &Counters::cnps},
      {"duplicates", &Counters::duplicates},
      {"ahead", &Counters::ahead},
      {"untimed", &Counters::untimed},
      {"forwarded", &Counters::forwarded},
      {"queue_marks", &Counters::queue_marks},
      {"queue_drops", &Counters::queue_drops},
      {"lost_frames", &Counters::lost_frames},
      {"lost_reflexes", &Counters::lost_reflexes},
      {"lost_records", &Counters::lost_records},
  });
  static_assert(fields.size() * sizeof(std::uint64_t) == sizeof(Counters));
  return fields;
}

std::uint64_t Histogram::total() const { return std::reduce(counts_.begin(), counts_.end()); }

Duration Histogram::duration_of(std::uint64_t cycle_count) const {
  return std::max(cycles::start_of(cycle_count).time_since_epoch() - excess_, Duration::zero());
}

Duration Histogram::low(std::size_t bucket) const { return duration_of(first_of(bucket)); }
Duration Histogram::high(std::size_t bucket) const { return duration_of(first_of(bucket + 1) - 1); }

std::size_t Histogram::quantile(double share) const {
  std::vector<std::pair<std::size_t, std::uint64_t>> nonempty;
  for (std::size_t bucket = 0; bucket < buckets; ++bucket) {
    if (counts_[bucket] > 0) nonempty.emplace_back(bucket, counts_[bucket]);
  }
  return nonempty.empty() ? buckets - 1 : quantiles_of(nonempty, {share}).front();
}

}  // namespace rocelab
