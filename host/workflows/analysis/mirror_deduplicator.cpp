#include "workflows/analysis/mirror_deduplicator.hpp"

#include <algorithm>

namespace rocelab::analysis {

bool MirrorDeduplicator::is_duplicate(const Transmission& earlier, const Transmission& now,
                                      Duration min_time_to_resend,
                                      std::optional<Duration>& max_delay) const {
  if (earlier.ip_id != now.ip_id || earlier.corrupt != now.corrupt ||
      earlier.request.conflicts_with(now.request))
    return false;
  const Duration gap = now.when.time - earlier.when.time;
  // If IP IDs are constant, only `gap` can show a retransmission.
  if (!ip_ids_vary_ && gap > min_time_to_resend) return false;
  max_delay = std::max(max_delay.value_or(Duration()), std::min<Duration>(gap, 50us));
  return true;
}

bool MirrorDeduplicator::is_duplicate(const Packet& answer, const Transmission& now,
                                      std::optional<Duration> max_delay) {
  const Answer seen{answer.kind(), answer.psn, answer.aeth, now.ip_id, now.when.time};
  const auto latest = std::ranges::find(latest_, seen.kind, &Answer::kind);
  if (latest == latest_.end()) {
    latest_.push_back(seen);
    return false;
  }
  // An identical packet is a duplicate if the sender's IP IDs vary, since a new packet would have
  // another ID. Otherwise it must follow about as quickly as the mirror's known duplicates do.
  const Duration gap = seen.time - latest->time;
  const bool is_quick =
      max_delay ? gap <= 2 * *max_delay + 50ns : seen.kind == PacketKind::nak && gap <= 500ns;
  if (seen.psn == latest->psn && seen.aeth == latest->aeth && seen.ip_id == latest->ip_id &&
      (ip_ids_vary_ || (is_quick && !latest->has_duplicate)))
    return latest->has_duplicate = true;
  *latest = seen;
  return false;
}

}  // namespace rocelab::analysis
