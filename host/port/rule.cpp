#include "port/rule.hpp"

namespace rocelab {

Sequel Rule::sequel() const {
  switch (action) {
    case Action::delay: return Sequel::delay;
    case Action::duplicate: return Sequel::duplicate;
    case Action::answer: return Sequel::answer;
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

bool RuleCounter::fires_on(const Record& record) {
  if (left_ == 0 || !matches(record)) return false;
  if (--left_ > 0) return false;
  if (rule_.repeats) left_ = rule_.nth;
  return true;
}

}  // namespace rocelab
