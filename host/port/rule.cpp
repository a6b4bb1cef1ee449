#include "port/rule.hpp"

namespace rocelab {

Sequel Rule::sequel() const {
  switch (action) {
    case Action::delay: return Sequel::delay;
    case Action::duplicate: return Sequel::duplicate;
    case Action::answer:
    case Action::refuse: return Sequel::answer;
    default: return Sequel::none;
  }
}

bool RuleCounter::matches(const Record& record) const {
  const bool passing = record.received() && record.forwarded;
  const Path path = record.sent() ? Path::sent : passing ? Path::forwarded : Path::received;
  if (path != rule_.path || record.copy || !(passing || record.connection) ||
      record.kind() != rule_.kind)
    return false;
  if (!record.packet) return true;
  const Qpn qp = record.connection.value_or(record.packet->destination_qp);
  return rule_.qp.value_or(qp) == qp &&
         rule_.psn.value_or(record.packet->psn) == record.packet->psn;
}

/// Marsaglia's xorshift, as in the RTL.
bool RuleCounter::is_lucky() {
  const bool lucky = luck_ >> 8 < rule_.nth;
  luck_ ^= luck_ << 13;
  luck_ ^= luck_ >> 17;
  luck_ ^= luck_ << 5;
  if (lucky && !rule_.repeats) left_ = 0;
  return lucky;
}

bool RuleCounter::fires_on(const Record& record) {
  const Time time = record.sent() ? record.first_bit : record.last_bit;
  if (left_ == 0 || time < rule_.from || time >= rule_.until || !matches(record)) return false;
  if (rule_.seed) return is_lucky();
  if (--left_ > 0) return false;
  if (rule_.repeats) left_ = rule_.nth;
  return true;
}

}  // namespace rocelab
