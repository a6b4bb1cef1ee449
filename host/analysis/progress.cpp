#include "analysis/progress.hpp"

#include <algorithm>

namespace rocelab::analysis {

void Progress::add(const Moment& now, std::size_t payload_bytes, std::size_t wire_bytes) {
  constexpr std::size_t most_points = 64;
  if (packets_ == 0) first_ = last_ = now;
  const Duration gap = now.time - last_.time;
  if (gap > Duration::zero() && 4 * std::chrono::abs(gap - gap_) <= gap) {
    ++like_gaps_;
    like_time_ += gap;
  }
  gap_ = gap;
  last_ = now;
  bytes_ += payload_bytes;
  wire_bytes_ += wire_bytes;
  if ((packets_++ & (stride_ - 1)) != 0) return;
  if (points_.size() == most_points) {
    for (std::size_t index = 0; index < most_points / 2; ++index)
      points_[index] = points_[2 * index];
    points_.resize(most_points / 2);
    stride_ *= 2;
  }
  points_.push_back({now.time, bytes_});
}

double Progress::bytes_at(Time time) const {
  const auto next = std::ranges::upper_bound(points_, time, {}, &Point::time);
  if (next == points_.begin()) return 0;
  if (time >= last_.time) return static_cast<double>(bytes_);
  const Point from = *(next - 1);
  const Point to = next == points_.end() ? Point{last_.time, bytes_} : *next;
  return static_cast<double>(from.bytes) +
         static_cast<double>(to.bytes - from.bytes) * ratio(time - from.time, to.time - from.time);
}

Rate Progress::goodput_in(const Span& span) const {
  return rate_of(
      static_cast<std::uint64_t>(std::max(bytes_at(span.until) - bytes_at(span.from), 0.0)),
      span.length());
}

void Progress::describe(Flow& flow) const {
  if (packets_ > flow.packets && packets_ >= 8 && 5 * like_gaps_ >= 4 * (packets_ - 2))
    flow.pace = rate_of(wire_bytes_ / packets_ * like_gaps_, like_time_);
  flow.packets += packets_;
  flow.bytes.count += bytes_;
  flow.wire_bytes.count += wire_bytes_;
}

}  // namespace rocelab::analysis
