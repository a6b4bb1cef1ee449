#include "workflows/analysis/capture_clock.hpp"

#include <algorithm>
#include <utility>

namespace rocelab::analysis {

void CaptureClock::advance(std::uint64_t frame, std::chrono::nanoseconds stamp) {
  // A multi-queue capturer writes a few frames out of order, so up to `max_out_of_order` frames may
  // lag by under 1 ms before the earlier timestamp is adopted as the clock. `max_step` and
  // `max_time` keep sums of times from overflowing a Duration.
  constexpr unsigned max_out_of_order = 32;
  constexpr auto max_step = 24h;
  constexpr Time max_time(240h);
  now_.frame = frame;
  if (now_.order++ == 0) stamp_ = stamp;
  const std::chrono::nanoseconds gap = stamp - stamp_;
  if (gap < 0ns) {
    if (frames_behind_ == 0) note_step(steps_.back);
    ++now_.epoch;
    if (++frames_behind_ <= max_out_of_order && gap > -1ms) return;
  } else if (gap > max_step || now_.time + gap > max_time) {
    note_step(steps_.forward);
  } else {
    now_.time += gap;
    now_.epoch += frames_behind_ > 0 ? 1 : 0;
  }
  stamp_ = stamp;
  frames_behind_ = 0;
}

bool CaptureClock::ends_long_silence() {
  latest_silence_ = now_.time - std::exchange(last_roce_time_, now_.time);
  if (roce_frames_++ == 0) return false;
  // The first few frames are needed to learn how long silences usually are.
  const bool is_long =
      latest_silence_ >= 100us && latest_silence_ / 50 > max_recent_silence_ && roce_frames_ > 4;
  max_recent_silence_ = std::max(latest_silence_, max_recent_silence_ - max_recent_silence_ / 256);
  return is_long;
}

void CaptureClock::remove_silence() {
  last_roce_time_ = now_.time -= latest_silence_;
  note_step(steps_.forward);
}

void CaptureClock::note_step(std::uint64_t& step_count) {
  constexpr std::size_t max_frames = 8;
  ++step_count;
  ++now_.epoch;
  if (steps_.frames.size() < max_frames) steps_.frames.push_back(now_.frame);
}

}  // namespace rocelab::analysis
