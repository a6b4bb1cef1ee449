#include "analysis/doubles.hpp"

#include <algorithm>
#include <bit>

namespace rocelab::analysis {
namespace {

/// No NAK's round trip is as short as this, and no timeout as short as the next.
constexpr Duration at_once = 500ns;
constexpr Duration soon = 50us;

}  // namespace

std::uint8_t Doubles::meet(const Dissection& frame) {
  if (!first_id_) first_id_ = frame.ip_id;
  ids_vary_ = ids_vary_ || frame.ip_id != first_id_;
  std::size_t index = 0;
  while (index < vantages_.size() && vantages_[index] != frame.vantage) ++index;
  if (index == vantages_.size() && index < 8) vantages_.push_back(frame.vantage);
  return static_cast<std::uint8_t>(1U << std::min<std::size_t>(index, 7));
}

bool Doubles::is_copy(Passing& earlier, const Passing& now, bool may_be_resend,
                      std::optional<Duration>& lag) const {
  if (earlier.ip_id != now.ip_id || earlier.corrupt != now.corrupt) return false;
  if ((earlier.vantages & now.vantages) == 0) {
    earlier.vantages |= now.vantages;
    return true;
  }
  const Duration gap = now.moment.time - earlier.moment.time;
  if (!ids_vary_ && gap > (may_be_resend ? at_once : soon)) return false;
  lag = std::max(lag.value_or(gap), std::min(gap, soon));
  return true;
}

bool Doubles::is_copy(const Packet& answer, const Passing& now, std::optional<Duration> lag) {
  auto run =
      std::ranges::find(runs_, answer.kind(), [](const Run& one) { return one.packet.kind(); });
  if (run == runs_.end()) run = runs_.insert(run, Run{});
  const Duration gap = now.moment.time - run->latest.moment.time;
  const auto vantage = static_cast<std::size_t>(std::countr_zero(now.vantages));
  const bool equal = run->count > 0 && answer.opcode == run->packet.opcode &&
                     answer.psn == run->packet.psn && answer.aeth == run->packet.aeth &&
                     now.ip_id == run->latest.ip_id;
  if (!equal || (gap > 1s && !ids_vary_)) {
    *run = {.packet = answer};
  } else if (ids_vary_ || (now.vantages == run->latest.vantages && !run->copied &&
                           (lag ? gap <= 2 * *lag + at_once / 10
                                : answer.kind() == PacketKind::nak && gap <= at_once))) {
    return run->copied = true;
  }
  run->latest = now;
  run->copied = false;
  // Each vantage sees the whole run, so only the one that is furthest on tells of a new answer.
  if (++run->seen.at(vantage) <= run->count) return true;
  ++run->count;
  return false;
}

}  // namespace rocelab::analysis
