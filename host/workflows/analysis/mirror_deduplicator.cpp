#include "workflows/analysis/mirror_deduplicator.hpp"

#include <algorithm>
#include <bit>

namespace rocelab::analysis {
namespace {

/// A lower bound on how soon a real retransmission can follow, after a NAK.
constexpr Duration min_nak_round_trip = 500ns;
/// The same bound after a timeout.
constexpr Duration min_timeout = 50us;

}  // namespace

std::uint8_t MirrorDeduplicator::observe(const Dissection& frame) {
  if (!first_ip_id_) first_ip_id_ = frame.ip_id;
  ip_ids_vary_ = ip_ids_vary_ || frame.ip_id != first_ip_id_;
  std::size_t index = 0;
  while (index < capture_points_.size() && capture_points_[index] != frame.capture_point) ++index;
  if (index == capture_points_.size() && index < 8) capture_points_.push_back(frame.capture_point);
  return static_cast<std::uint8_t>(1U << std::min<std::size_t>(index, 7));
}

bool MirrorDeduplicator::is_duplicate(Transmission& earlier, const Transmission& now,
                                      bool may_be_retransmission,
                                      std::optional<Duration>& max_delay) const {
  if (earlier.ip_id != now.ip_id || earlier.corrupt != now.corrupt) return false;
  if ((earlier.capture_points & now.capture_points) == 0) {
    earlier.capture_points |= now.capture_points;
    return true;
  }
  const Duration gap = now.when.time - earlier.when.time;
  // One capture point saw both. If IP IDs are constant, only `gap` can show a retransmission.
  if (!ip_ids_vary_ && gap > (may_be_retransmission ? min_nak_round_trip : min_timeout))
    return false;
  max_delay = std::max(max_delay.value_or(gap), std::min(gap, min_timeout));
  return true;
}

bool MirrorDeduplicator::is_duplicate(const Packet& answer, const Transmission& now,
                                      std::optional<Duration> max_delay) {
  auto run =
      std::ranges::find(runs_, answer.kind(), [](const Run& one) { return one.packet.kind(); });
  if (run == runs_.end()) run = runs_.insert(run, Run{});
  const Duration gap = now.when.time - run->latest.when.time;
  const auto point = static_cast<std::size_t>(std::countr_zero(now.capture_points));
  const bool is_identical = run->count > 0 && answer.opcode == run->packet.opcode &&
                            answer.psn == run->packet.psn && answer.aeth == run->packet.aeth &&
                            now.ip_id == run->latest.ip_id;
  // An identical packet is a duplicate if the sender's IP IDs vary, since a new packet would have
  // another ID. Otherwise it must follow about as quickly as the mirror's known duplicates do.
  if (!is_identical || (gap > 1s && !ip_ids_vary_)) {
    *run = {.packet = answer};
  } else if (ip_ids_vary_ ||
             (now.capture_points == run->latest.capture_points && !run->has_duplicate &&
              (max_delay ? gap <= 2 * *max_delay + min_nak_round_trip / 10
                         : answer.kind() == PacketKind::nak && gap <= min_nak_round_trip))) {
    return run->has_duplicate = true;
  }
  run->latest = now;
  run->has_duplicate = false;
  // Each capture point sees its own copy of every packet in the run. So this packet is new only if
  // its capture point has now seen more of them than any other.
  if (++run->count_by_point.at(point) <= run->count) return true;
  ++run->count;
  return false;
}

}  // namespace rocelab::analysis
