#include "analysis/capture_clock.hpp"

#include <algorithm>
#include <utility>

namespace rocelab::analysis {

const Moment& CaptureClock::advance(std::chrono::nanoseconds stamp) {
  // A capturer with several queues stamps a few frames out of order, and its clock is none the
  // worse. The limits keep every sum of times within a Duration.
  constexpr unsigned most_out_of_order = 32;
  constexpr auto longest_gap = 24h;
  constexpr Time latest(240h);
  if (now_.frame++ == 0) stamp_ = stamp;
  coarse_ = coarse_ && stamp % 1us == 0ns;
  const std::chrono::nanoseconds gap = stamp - stamp_;
  if (gap < 0ns) {
    if (behind_ == 0) note_step(steps_.back);
    ++now_.epoch;
    if (++behind_ <= most_out_of_order && gap > -1ms) return now_;
  } else if (gap > longest_gap || now_.time + gap > latest) {
    note_step(steps_.forward);
  } else {
    now_.time += gap;
    now_.epoch += behind_ > 0 ? 1 : 0;
  }
  stamp_ = stamp;
  behind_ = 0;
  return now_;
}

bool CaptureClock::ends_long_silence() {
  silence_ = now_.time - std::exchange(last_roce_, now_.time);
  if (roce_frames_++ == 0) return false;
  const bool is_long = silence_ >= 100us && silence_ / 50 > usual_silence_ && roce_frames_ > 4;
  usual_silence_ = std::max(silence_, usual_silence_ - usual_silence_ / 256);
  return is_long;
}

void CaptureClock::take_out_silence() {
  last_roce_ = now_.time -= silence_;
  note_step(steps_.forward);
}

void CaptureClock::note_step(std::uint64_t& count) {
  constexpr std::size_t most_frames = 8;
  ++count;
  ++now_.epoch;
  if (steps_.frames.size() < most_frames) steps_.frames.push_back(now_.frame);
}

}  // namespace rocelab::analysis
