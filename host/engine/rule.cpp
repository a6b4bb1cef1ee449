#include "engine/rule.hpp"

namespace rocelab {

FollowUp Rule::follow_up() const {
  switch (action) {
    case Action::delay: return FollowUp::delay;
    case Action::duplicate: return FollowUp::duplicate;
    case Action::answer:
    case Action::refuse: return FollowUp::answer;
    case Action::drop:
    case Action::mark:
    case Action::corrupt: break;
  }
  return FollowUp::none;
}

bool RuleCounter::matches(const Record& record) const {
  const bool to_forward = record.received() && record.forwarded;
  const Path path = record.sent() ? Path::sent : to_forward ? Path::forwarded : Path::received;
  if (path != rule_.path || record.copy || !(to_forward || record.connection) ||
      record.kind() != rule_.kind)
    return false;
  if (!record.packet) return true;
  const Qpn qp = record.connection.value_or(record.packet->destination_qp);
  return rule_.qp.value_or(qp) == qp &&
         rule_.psn.value_or(record.packet->psn) == record.packet->psn;
}

/// Uses Marsaglia's 32-bit xorshift, as the RTL does, so that both engines pick the same frames.
bool RuleCounter::fires_at_random() {
  // The top 24 bits are the draw.
  const bool fires = prng_ >> 8 < rule_.nth;
  prng_ ^= prng_ << 13;
  prng_ ^= prng_ >> 17;
  prng_ ^= prng_ << 5;
  if (fires && !rule_.repeats) matches_left_ = 0;
  return fires;
}

bool RuleCounter::fires_on(const Record& record) {
  const Time time = record.sent() ? record.first_bit : record.last_bit;
  if (matches_left_ == 0 || time < rule_.from || time >= rule_.until || !matches(record))
    return false;
  if (rule_.seed) return fires_at_random();
  if (--matches_left_ > 0) return false;
  if (rule_.repeats) matches_left_ = rule_.nth;
  return true;
}

}  // namespace rocelab
