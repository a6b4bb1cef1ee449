#include "mechanisms/receive_path/probe/drain_burst.hpp"

#include <cmath>
#include <limits>
#include <utility>

namespace rocelab {
namespace {

/// A rate is read from no fewer ACKs than this.
constexpr std::size_t fewest_acks = 8;

/// An ACK: how many bits of the burst it covers, and when it came, in seconds.
struct AckPoint {
  double bits = 0;
  double time = 0;
};

double seconds_in(Duration time) { return std::chrono::duration<double>(time).count(); }

double seconds_per_bit(const AckPoint& from, const AckPoint& to) {
  return (to.time - from.time) / (to.bits - from.bits);
}

/// Returns the rate at which the ACKs advance. `points` must be in ascending order of bits.
///
/// Stalls, coalescing and queues only make ACKs late, and one long stall would tilt a least-squares
/// line. So the line is the one that no ACK precedes, and that is closest to them all. That is the
/// edge of their lower convex hull that spans their middle. Its error follows from how far the
/// better ACKs lie above it, and from `clock_error`.
Reading envelope_rate(std::span<const AckPoint> points, Duration clock_error) {
  std::vector<AckPoint> hull;
  for (const AckPoint& point : points) {
    while (hull.size() >= 2 && seconds_per_bit(hull[hull.size() - 2], hull.back()) >=
                                   seconds_per_bit(hull.back(), point))
      hull.pop_back();
    hull.push_back(point);
  }
  const double half_bits = (points.back().bits - points.front().bits) / 2;
  const auto end =
      std::ranges::upper_bound(hull, points.front().bits + half_bits, {}, &AckPoint::bits);
  const double slope = seconds_per_bit(*std::prev(end), *end);

  std::vector<double> lateness;
  lateness.reserve(points.size());
  for (const AckPoint& point : points)
    lateness.push_back(point.time - end->time - slope * (point.bits - end->bits));
  std::ranges::sort(lateness);
  const double noise = 2 * lateness[lateness.size() / 4] + seconds_in(clock_error);
  const double error = slope * 1e-4 + noise / half_bits;
  if (slope <= error) return {0, std::numeric_limits<double>::infinity(), {}};
  return {1 / (slope + error), 1 / (slope - error), {}};
}

/// Returns how many packets of the burst that begins at `first` were sent before its first pause.
std::int32_t packets_before_pause(const Trace& trace, Psn first, Duration usual_gap) {
  const std::vector<TracedPacket>& sent = trace.all(Direction::sent);
  const auto last =
      std::ranges::adjacent_find(sent, [&](const TracedPacket& one, const TracedPacket& next) {
        return one.packet.psn.distance_from(first) >= 0 &&
               next.first_bit - one.first_bit > usual_gap + 500ns;
      });
  return (last != sent.end() ? *last : sent.back()).packet.psn.distance_from(first);
}

}  // namespace

DrainBursts::DrainBursts(Rig& rig) : rig_(rig), payload_bytes_(rig.capabilities().mtu(1024)) {
  open_fresh_qp();
}

void DrainBursts::open_fresh_qp() {
  if (link_) link_->finish();
  link_.reset();
  link_ = std::make_unique<ReceiverLink>(rig_, Workload{.message_size = {payload_bytes_}});
  link_->warm_up();
}

DrainBurst DrainBursts::send(std::uint32_t packets, Rate rate) {
  constexpr std::uint32_t smallest_mtu = 256;
  while (true) {
    DrainBurst burst = send_on_this_qp(packets, rate);
    // A receiver whose MTU is smaller than its QP was set to rejects the packets as invalid.
    const bool is_too_long = link_->has_failed() && payload_bytes_ > smallest_mtu;
    if (is_too_long) payload_bytes_ /= 2;
    if (burst.lost) open_fresh_qp();
    if (is_too_long) continue;
    const bool has_too_few_acks = burst.is_cut_short && std::isinf(burst.rate.high);
    if (!has_too_few_acks || std::exchange(asks_for_every_ack_, true)) return burst;
  }
}

DrainBurst DrainBursts::send_on_this_qp(std::uint32_t packets, Rate rate) {
  ReceiverLink& link = *link_;
  link.idle(ReceiverLink::idle_time);
  Train train = link.new_writes(0, packets);
  train.message_size = {payload_bytes_};
  train.ack_last = false;
  train.ack_every = asks_for_every_ack_ ? 1 : ack_every;
  if (rate < rig_.port(0).rate()) train.pace = rate;
  const std::uint64_t frame_bytes = link.shape_of(train).wire_bytes(/*position=*/0);
  const Duration sending_time = link.send({train}).first_bit - train.start;
  const Duration unpaused_time = rate.time_of(frame_bytes * packets);
  // One more WRITE follows, whose ACK shows that nothing was lost.
  link.send({link.new_writes()});
  DrainBurst burst{.offered = rate,
                   .rate = {0, std::numeric_limits<double>::infinity(), {}},
                   .lost = !link.await_ack(),
                   .paused = sending_time > unpaused_time + unpaused_time / 500 + 1us};
  // A NAK may overtake the ACKs before it.
  if (burst.lost) link.wait(ReceiverLink::idle_time);
  burst.delivered =
      static_cast<std::uint32_t>(link.first_unacknowledged().distance_from(train.first_psn));

  // On a long cable, a receiver may run dry before its resume frame takes effect. Only the packets
  // before the first pause then show its own rate.
  // If even the ACKs of all those are too few, the receiver is so slow that its buffer lasts.
  auto usable = static_cast<std::int32_t>(packets);
  burst.is_cut_short = burst.lost;
  const std::int32_t before_pause =
      packets_before_pause(link.trace(), train.first_psn, rate.time_of(frame_bytes));
  if (burst.paused) burst.before_pause = static_cast<std::uint32_t>(before_pause);
  if (burst.paused && rig_.capabilities().direct_cable && rig_.cable_delay() > 1us) {
    const auto acks =
        std::ranges::count_if(link.trace().all(Direction::received), [&](const TracedPacket& ack) {
          return ack.packet.psn.distance_from(train.first_psn) < before_pause;
        });
    if (!asks_for_every_ack_ || std::cmp_greater(acks, 2 * fewest_acks)) {
      usable = before_pause;
      burst.is_cut_short = true;
    }
  }

  std::vector<AckPoint> points;
  for (const TracedPacket& ack : link.trace().all(Direction::received)) {
    const std::int32_t index = ack.packet.psn.distance_from(train.first_psn);
    if (!ack.packet.is_ack() || index < 0 || index >= usable) continue;
    const Bytes before{frame_bytes * static_cast<std::uint64_t>(index)};
    const AckPoint point{8 * static_cast<double>(before.count),
                         seconds_in(ack.first_bit - train.start)};
    if (!points.empty() && point.bits <= points.back().bits) continue;
    points.push_back(point);
    burst.overall = Rate::of(before, ack.first_bit - train.start);
    // The evidence is the first ACK and the last.
    if (points.size() > 2) burst.rate.evidence.pop_back();
    burst.rate.evidence.push_back(evidence_of(ack));
  }
  // The first third of the ACKs may follow the tester's pace, until a backlog forms.
  const std::span<const AckPoint> steady = std::span(points).subspan(points.size() / 3);
  if (steady.size() >= fewest_acks) {
    const Reading fit = envelope_rate(steady, 2 * rig_.port(0).resolution() + rig_.lag().receiving);
    burst.rate.low = fit.low;
    burst.rate.high = fit.high;
  }
  return burst;
}

}  // namespace rocelab
