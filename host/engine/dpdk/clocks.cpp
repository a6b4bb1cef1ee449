#include "engine/dpdk/clocks.hpp"

#include <algorithm>
#include <cmath>
#include <ctime>
#include <thread>

namespace rocelab {
namespace {

constexpr int period_bits = 32;

std::uint64_t raw_nanoseconds() {
  timespec now{};
  ::clock_gettime(CLOCK_MONOTONIC_RAW, &now);
  return now.tv_sec * std::uint64_t{1'000'000'000} + now.tv_nsec;
}

std::uint64_t tsc() {
#ifdef __x86_64__
  return __builtin_ia32_rdtsc();
#else
  return raw_nanoseconds();
#endif
}

/// Samples two clocks at the same instant. It reads `inner` between two readings of `outer`, three
/// times, and keeps the attempt that was quickest and so least disturbed by interrupts. Returns the
/// midpoint of that attempt's `outer` readings, and its `inner` reading.
template <typename Outer, typename Inner>
auto read_together(Outer outer, Inner inner) {
  std::pair<decltype(outer()), decltype(inner())> best{};
  decltype(outer() - outer()) shortest_span{};
  for (int attempt = 0; attempt < 3; ++attempt) {
    const auto before = outer();
    const auto reading = inner();
    const auto span = outer() - before;
    if (attempt > 0 && span >= shortest_span) continue;
    shortest_span = span;
    best = {before + span / 2, reading};
  }
  return best;
}

/// Returns the TSC's period in picoseconds, with `period_bits` fractional bits.
std::uint64_t measure_period() {
  const auto [first_ticks, first_time] = read_together(tsc, raw_nanoseconds);
  std::this_thread::sleep_for(50ms);
  const auto [ticks, time] = read_together(tsc, raw_nanoseconds);
  return static_cast<std::uint64_t>((Int128{time - first_time} * 1000 << period_bits) /
                                    (ticks - first_ticks));
}

std::uint64_t tsc_period() {
  static const std::uint64_t period = measure_period();
  return period;
}

}  // namespace

TscClock::TscClock() : period_(tsc_period()), origin_(tsc()) {}

Time TscClock::now() const {
  return Time(
      Duration(static_cast<std::int64_t>(Int128{tsc() - origin_} * period_ >> period_bits)));
}

NicClock::NicClock(const CoreClock& core, std::function<std::uint64_t()> read)
    : core_(core), read_(std::move(read)), first_(this->read()), last_(first_) {}

NicClock::Sample NicClock::read() const {
  const auto [time, ticks] = read_together([this] { return core_.now(); }, std::cref(read_));
  return {time, ticks};
}

void NicClock::resample(Time now) {
  if (now - last_.time < 20ms) return;
  last_ = read();
  if (last_.ticks > first_.ticks) {
    period_ = static_cast<double>((last_.time - first_.time).count()) /
              static_cast<double>(last_.ticks - first_.ticks);
  }
}

Time NicClock::time_of(std::uint64_t ticks) const {
  const auto elapsed = static_cast<double>(static_cast<std::int64_t>(ticks - last_.ticks));
  // A timestamp from another clock could otherwise overflow the result.
  constexpr double max_picoseconds = 1e15;
  return last_.time +
         Duration(std::llround(std::clamp(elapsed * period_, -max_picoseconds, max_picoseconds)));
}

std::uint64_t NicClock::ticks_of(Time time) const {
  return last_.ticks + std::llround(static_cast<double>((time - last_.time).count()) / period_);
}

}  // namespace rocelab
