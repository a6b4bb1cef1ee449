#include "workflows/analysis/suspected_losses.hpp"

#include <algorithm>

namespace rocelab::analysis {

FrameTime SuspectedLoss::first_resend() const {
  if (resent_in_passing) return resent_in_passing;
  return resent ? resent->when : FrameTime();
}

bool SuspectedLoss::was_delivered_before_resend(Duration ack_delay) const {
  if (!delivered || was_missing || is_response) return false;
  const FrameTime resend = first_resend();
  // If the retransmission is seen only from a later packet on, the capture may have missed its
  // start.
  const bool saw_whole_resend = resend && (!resent || resent->position <= position);
  if (saw_whole_resend && delivered.precedes(resend)) return true;
  if (delivered_by_nak && resend && delivered.precedes(resend)) return true;
  // A NAK may have waited behind READ responses, so its own delay tells nothing about them.
  if (resent && resent->is_read_or_atomic) return false;
  // Otherwise the answer must follow the NAK too closely for a round trip to lie between them.
  const Duration round_trip = std::min(ack_delay, asked.since(gap).value_or(Duration()));
  return delivered.time - asked.time < round_trip / 2;
}

bool SuspectedLoss::overtook(const SuspectedLoss& late) const {
  const FrameTime resend = late.first_resend();
  const bool was_in_flight =
      late.delivered.order == asked.order && (!resend || loss.evidence.precedes(resend));
  return !was_missing && (position == late.position + 1 || was_in_flight);
}

SuspectedLoss* SuspectedLosses::find(Position position, bool is_response) {
  SuspectedLoss* latest = nullptr;
  for (SuspectedLoss& one : pending_) {
    if (one.position == position && one.is_response == is_response) latest = &one;
  }
  return latest;
}

/// A NAK for the very PSN fits best. Failing that, it is the latest NAK with no reaction so far,
/// since a requester may go back to the start of the message, or skip what has since been
/// acknowledged.
SuspectedLoss* SuspectedLosses::nak_awaiting(Position position, const FrameTime& now) {
  SuspectedLoss* unanswered = nullptr;
  SuspectedLoss* filled = nullptr;
  for (SuspectedLoss& one : pending_) {
    const Duration age = now.time - one.asked.time;
    const bool may_have_reacted = one.filled || one.resent_in_passing || one.repeats_nak;
    const Duration max_age = one.delivered      ? max_nak_reaction
                             : may_have_reacted ? max_reordering_delay
                                                : Duration::max();
    if (one.is_response || one.resent || age >= max_age) continue;
    if (one.position == position) return &one;
    if (!may_have_reacted) unanswered = &one;
    if (one.filled && one.delivered && position > one.position && position < one.sent_end)
      filled = &one;
  }
  return unanswered != nullptr ? unanswered : filled;
}

bool SuspectedLosses::has_open_nak() const {
  return std::ranges::any_of(pending_, [](const SuspectedLoss& one) {
    return !one.delivered && !one.filled && !one.first_resend();
  });
}

bool SuspectedLosses::has_late_packet() const {
  return std::ranges::any_of(pending_, &SuspectedLoss::came_late);
}

bool SuspectedLosses::is_unanswered(Position position) const {
  return std::ranges::any_of(pending_, [&](const SuspectedLoss& one) {
    return one.position == position && !one.resent && !one.is_response;
  });
}

void SuspectedLosses::note_resend(Position position, const FrameTime& now) {
  const bool was_asked_for = find(position, false) != nullptr;
  for (SuspectedLoss& one : pending_) {
    if (one.is_response) continue;
    if (one.position + 1 == position && !was_asked_for) one.next_was_resent = true;
    if (one.position != position || one.first_resend()) continue;
    if (one.filled && now.time - one.asked.time >= max_reordering_delay) continue;
    one.resent_in_passing = now;
    one.came_late = one.came_late || one.filled;
  }
}

void SuspectedLosses::note_delivery(Position limit, const FrameTime& now, bool is_nak) {
  for (SuspectedLoss& one : pending_) {
    if (limit > one.position && !one.delivered) {
      one.delivered = now;
      one.delivered_by_nak = is_nak;
    }
    one.next_was_delivered = one.next_was_delivered || limit > one.position + 1;
  }
}

std::optional<SuspectedLoss> SuspectedLosses::take_decided(const FrameTime& now) {
  constexpr std::size_t max_pending = 32;
  if (pending_.empty()) return {};
  const SuspectedLoss& oldest = pending_.front();
  const bool is_over = oldest.delivered && now.time - oldest.asked.time >= max_nak_reaction;
  if (now && !is_over && pending_.size() <= max_pending) return {};
  std::optional decided = oldest;
  pending_.erase(pending_.begin());
  return decided;
}

}  // namespace rocelab::analysis
