#include "diagnosis/habits.hpp"

#include <algorithm>

namespace rocelab {
namespace {

void learn(Tuning& tuning, const Shortage& shortage) {
  tuning.receive_buffers = static_cast<std::uint32_t>(shortage.taken);
  tuning.rnr_timer_code = shortage.syndrome % 32;
  // The first buffer came back between the last refusal and the attempt after it.
  const Duration wait = Aeth{shortage.syndrome}.rnr_wait();
  if (tuning.receive_repost <= shortage.lasted || tuning.receive_repost > shortage.lasted + wait)
    tuning.receive_repost = shortage.lasted + wait / 2;
}

}  // namespace

Habits::Habits(const Incident& incident) : tunings_(incident.patients.size()) {
  // The twins' scenario forges the same RNR NAKs again.
  const bool forged =
      std::ranges::count(incident.scenario.events, Event::Deed::rnr, &Event::deed) > 0;
  for (const QpResult& qp : incident.seen.front().qps) {
    if (const auto sender = incident.patient_in(qp, Role::sender); sender && qp.sent_migreq0)
      tunings_[*sender].sends_migreq0 = true;
    const auto receiver = incident.patient_in(qp, Role::receiver);
    if (receiver && qp.shortage && !forged && !tunings_[*receiver].receive_buffers)
      learn(tunings_[*receiver], *qp.shortage);
  }
}

bool Habits::any_shortage() const {
  return std::ranges::any_of(
      tunings_, [](const Tuning& tuning) { return tuning.receive_buffers.has_value(); });
}

MakeTwins Habits::taught_to(MakeTwins make) const {
  return [make = std::move(make), tunings = tunings_](Cast cast, std::uint64_t seed) {
    for (std::size_t index = 0; index < cast.size(); ++index) cast[index].tuning = tunings[index];
    return make(cast, seed);
  };
}

}  // namespace rocelab
