#include "mechanisms/acknowledgement/probe/ack_coalescing.hpp"

#include <map>

#include "common/quantiles.hpp"
#include "mechanisms/acknowledgement/traits.hpp"
#include "probing/receiver_link.hpp"

namespace rocelab {
namespace {

/// Five of the largest batches that the trait's range has.
constexpr std::int32_t burst_requests = 320;

/// The ACKs of one burst. A batch is the requests that one ACK is the first to cover.
struct AckedBurst {
  std::vector<std::int32_t> batches;
  /// The mean time from one ACK to the next, or zero if there was only one.
  Duration ack_gap{};
  std::vector<Evidence> evidence;
};

/// Sends requests `gap` apart. Returns nothing if a loss left too few ACKs.
std::optional<AckedBurst> send_requests(ReceiverLink& link, Duration gap) {
  link.idle(ReceiverLink::idle_time);
  Train train = link.new_writes(0, burst_requests);
  train.pace = gap;
  link.send({train});
  const bool lost = !link.await_ack();
  // A NAK may overtake the ACKs before it.
  if (lost) link.wait(ReceiverLink::idle_time);
  std::vector<TracedPacket> acks = link.trace().matching(Direction::received, &Packet::is_ack);
  if (lost) link.recover_losses();
  constexpr std::size_t fewest_acks = 4;
  if (lost && acks.size() < fewest_acks) return {};

  // The end of the burst cuts the last batch short.
  if (acks.size() > 1) acks.pop_back();
  AckedBurst burst;
  std::int32_t covered = 0;
  for (const TracedPacket& ack : acks) {
    const std::int32_t batch = ack.packet.psn.distance_from(train.first_psn) + 1 - covered;
    if (batch <= 0) continue;
    covered += batch;
    burst.batches.push_back(batch);
    if (burst.evidence.size() < 2) burst.evidence.push_back(evidence_of(ack));
  }
  if (burst.batches.empty()) return {};
  if (burst.batches.size() > 1) {
    burst.ack_gap =
        (acks.back().first_bit - acks.front().first_bit) / (std::ssize(burst.batches) - 1);
  }
  return burst;
}

/// What several bursts at one pace have in common.
struct Batching {
  /// For each size of batch, the number of requests that were in such a batch.
  std::map<std::int32_t, std::int32_t> requests;
  /// The size of batch that the most requests were in.
  std::int32_t usual = 1;
  /// The largest batch that began a burst.
  std::int32_t largest_first = 1;
  Duration ack_gap{};
  std::vector<Evidence> evidence;

  /// Whether three quarters of the requests were in batches within `slack` of the usual size.
  bool is_regular(std::int32_t slack) const {
    std::int32_t all = 0;
    std::int32_t near = 0;
    for (const auto& [size, count] : requests) {
      all += count;
      near += std::abs(size - usual) <= slack ? count : 0;
    }
    return 4 * near >= 3 * all;
  }
};

Batching batching_at(ReceiverLink& link, Duration gap) {
  constexpr int bursts = 3;
  Batching batching;
  std::vector<Duration> ack_gaps;
  for (int index = 0; index < bursts; ++index) {
    const std::optional<AckedBurst> burst =
        link.retry_on_loss([&] { return send_requests(link, gap); });
    if (!burst) link.give_up_on_loss();
    for (const std::int32_t size : burst->batches) batching.requests[size] += size;
    batching.largest_first = std::max(batching.largest_first, burst->batches.front());
    ack_gaps.push_back(burst->ack_gap);
    batching.evidence = burst->evidence;
  }
  const auto request_count = [](const auto& entry) { return entry.second; };
  batching.usual = std::ranges::max_element(batching.requests, {}, request_count)->first;
  batching.ack_gap = median(ack_gaps);
  return batching;
}

/// The result for a receiver that gave each request its own ACK. It is only a bound if the bench
/// kept the requests so far apart that a short coalescing timer would have run out between them.
Measurement without_coalescing(const ReceiverLink& link, const Batching& fastest) {
  const Capabilities& bench = link.rig().capabilities();
  const bool at_line_rate = bench.direct_cable && link.max_send_rate() == link.rig().port(0).rate();
  const Duration shortest_timer = std::get<Duration>(trait::receiver_ack_delay.range.low);
  if (at_line_rate || !bench.precise_timestamps || fastest.ack_gap < shortest_timer)
    return Measurement::exactly(Count{1}, fastest.evidence);
  return Measurement::at_least(Count{1}, fastest.evidence);
}

/// A batch ends on a count, on a timer, or when a busy return path becomes free. Only a count gives
/// batches of the same size when the requests come more slowly, so each size is tested at a pace at
/// which one request fewer fits between two ACKs.
///
/// If no size holds, the first ACK of a burst tells the other two apart. The return path is idle
/// then, so only a receiver that waits on purpose covers several requests with it.
Measurement classify_batches(ReceiverLink& link) {
  Duration gap = link.shortest_gap();
  const Batching fastest = batching_at(link, gap);
  if (fastest.usual == 1) return without_coalescing(link, fastest);
  for (Batching batching = fastest; batching.usual > 1 && gap < ReceiverLink::idle_time;) {
    gap = std::max(batching.ack_gap, gap * batching.usual) / (batching.usual - 1);
    // The margin is for rounding in the receiver's clock.
    gap += gap / 64;
    const Batching slower = batching_at(link, gap);
    if (slower.usual == batching.usual && slower.is_regular(0) && slower.usual < burst_requests)
      return Measurement::exactly(Count{slower.usual}, slower.evidence);
    gap *= 2;
    batching = batching_at(link, gap);
  }
  if (fastest.largest_first == 1) return Measurement::exactly(Count{1}, fastest.evidence);
  // A timer ended every batch, so the count may be higher. Batches of uneven sizes prove nothing,
  // since they also form when ACKs overtake each other inside the receiver.
  const bool is_timed = fastest.is_regular(fastest.usual > 2 ? 1 + fastest.usual / 16 : 0);
  return Measurement::at_least(Count{is_timed ? fastest.usual : 1}, fastest.evidence);
}

}  // namespace

Fingerprint measure_ack_coalescing(Rig& receiver) {
  ReceiverLink link(receiver, {});
  link.warm_up();
  const Measurement count = classify_batches(link);
  link.finish();
  return {{trait::receiver_ack_coalescing, count}};
}

}  // namespace rocelab
