#include "transport/flight_tracker.hpp"

namespace rocelab {

void FlightTracker::restart() {
  acknowledged_ = next_ = unsent_ = 0;
  discard_timings();
}

bool FlightTracker::on_sent(std::int64_t index, bool ack_request, Time time) {
  if (index < unsent_) {
    discard_timings();
    return true;
  }
  unsent_ = index + 1;
  // An engine may report an ACK before the packet that it acknowledges.
  if (ack_request && index >= acknowledged_) timed_.push_back({index, time});
  return false;
}

CongestionControl::Ack FlightTracker::on_progress(std::uint64_t acknowledged, Time time) {
  CongestionControl::Ack ack{.packets = acknowledged - static_cast<std::uint64_t>(acknowledged_),
                             .in_flight = static_cast<std::uint64_t>(in_flight())};
  acknowledged_ = static_cast<std::int64_t>(acknowledged);
  // If the ACK covers several timed packets, the newest is the one that caused it.
  for (; !timed_.empty() && timed_.front().index < acknowledged_; timed_.pop_front())
    ack.sample = {timed_.front().sent, std::max(time - timed_.front().sent, Duration::zero())};
  if (ack.sample) {
    // As in TCP, a new sample has a weight of 1/8.
    const Duration old = smoothed_rtt_.value_or(ack.sample->rtt);
    smoothed_rtt_ = old + (ack.sample->rtt - old) / 8;
  }
  return ack;
}

}  // namespace rocelab
