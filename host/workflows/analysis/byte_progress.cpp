#include "workflows/analysis/byte_progress.hpp"

#include <algorithm>

namespace rocelab::analysis {

void ByteProgress::add(const FrameTime& now, std::size_t payload_bytes, std::size_t wire_bytes,
                       std::uint64_t skipped) {
  constexpr std::size_t max_samples = 64;
  if (packets_ == 0) first_ = last_ = now;
  const Duration gap = now.time - last_.time;
  if (gap > Duration::zero() && 4 * std::chrono::abs(gap - previous_gap_) <= gap) {
    ++even_gaps_;
    even_gaps_total_ += gap;
  }
  previous_gap_ = gap;
  last_ = now;
  bytes_ += payload_bytes;
  wire_bytes_ += wire_bytes;
  advanced_bytes_ += (skipped + 1) * payload_bytes;
  if ((packets_++ & (stride_ - 1)) != 0) return;
  if (samples_.size() == max_samples) {
    for (std::size_t index = 0; index < max_samples / 2; ++index)
      samples_[index] = samples_[2 * index];
    samples_.resize(max_samples / 2);
    stride_ *= 2;
  }
  samples_.push_back({now.time, advanced_bytes_});
}

void ByteProgress::add_skipped(std::size_t payload_bytes, std::size_t wire_bytes) {
  ++packets_;
  bytes_ += payload_bytes;
  wire_bytes_ += wire_bytes;
}

double ByteProgress::bytes_at(Time time) const {
  const auto next = std::ranges::upper_bound(samples_, time, {}, &Sample::time);
  if (next == samples_.begin()) return 0;
  if (time >= last_.time) return static_cast<double>(advanced_bytes_);
  const Sample from = *(next - 1);
  const Sample to = next == samples_.end() ? Sample{last_.time, advanced_bytes_} : *next;
  return static_cast<double>(from.bytes) +
         static_cast<double>(to.bytes - from.bytes) * ratio(time - from.time, to.time - from.time);
}

Rate ByteProgress::goodput_in(const Span& span) const {
  return rate_of(
      static_cast<std::uint64_t>(std::max(bytes_at(span.until) - bytes_at(span.from), 0.0)),
      span.length());
}

void ByteProgress::describe(Flow& flow, std::uint64_t missed) const {
  if (packets_ == 0) return;
  // The pace comes from whichever of the requests and the responses has more packets. Four gaps in
  // five must be even, out of the `packets_ - 2` that have a previous gap to compare with.
  if (packets_ > flow.packets && packets_ >= 8 && 5 * even_gaps_ >= 4 * (packets_ - 2))
    flow.pace = rate_of(wire_bytes_ / packets_ * even_gaps_, even_gaps_total_);
  flow.packets += packets_ + missed;
  flow.estimated_packets += missed;
  flow.bytes.count += bytes_ + missed * (bytes_ / packets_);
  flow.wire_bytes.count += wire_bytes_ + missed * (wire_bytes_ / packets_);
}

}  // namespace rocelab::analysis
