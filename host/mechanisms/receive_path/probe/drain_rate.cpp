#include "mechanisms/receive_path/probe/ack_latency.hpp"
#include "mechanisms/receive_path/probe/experiments.hpp"
#include "mechanisms/receive_path/traits.hpp"
#include "probing/rate_steps.hpp"

namespace rocelab {
namespace {

constexpr Bytes payload{1024};
/// Burst lengths in packets. The short one is enough to time a slow receiver. The long one fills a
/// real NIC's buffer even if its drain rate is close to line rate.
constexpr std::uint32_t short_burst = 1 << 10;
constexpr std::uint32_t long_burst = 1 << 15;
constexpr std::uint32_t ack_every = 8;

/// What one burst showed of the receiver's throughput.
struct BurstResult {
  /// The rate, in bit/s, at which the receiver acknowledged packets, up to the first loss.
  Reading rate;
  bool lost = false;
  /// The throughput from the first packet's departure to the last ACK. Delays on the path can only
  /// lower this, so it is a safe lower bound.
  Rate overall;
};

/// Sends a burst of WRITEs to one page at the tester's top rate. A receiver that cannot keep up
/// acknowledges at its own drain rate, whether it pauses the tester or drops the excess.
BurstResult send_burst(ReceiverLink& link, std::uint32_t packets) {
  link.idle(ReceiverLink::idle_time);
  Train train = link.new_writes(0, packets);
  train.message_size = payload;
  train.ack_last = false;
  train.ack_every = ack_every;
  link.send({train});
  // The PSN after the burst. One more WRITE follows, whose ACK shows that nothing was lost.
  const Psn end = link.next_psn();
  link.send({link.new_writes()});
  const bool lost = !link.await_ack();
  // A NAK may overtake the ACKs before it.
  if (lost) link.rig().loop().run_for(ReceiverLink::idle_time);
  const std::vector<TracedPacket> acks = link.trace().matching(
      Direction::received,
      [&](const Packet& packet) { return packet.is_ack() && packet.psn.distance_from(end) < 0; });
  if (lost) link.recover_losses();

  // Skip the first quarter of the ACKs, which may follow the tester's pace until a backlog forms.
  const std::span<const TracedPacket> steady = std::span(acks).subspan(acks.size() / 4);
  if (steady.size() < 8) link.give_up_on_loss();

  const auto frame_bytes = static_cast<std::int64_t>(link.shape_of(train).wire_bytes(0));
  std::vector<StreamFrame> progress;
  for (const TracedPacket& ack : steady)
    progress.push_back(
        {ack.first_bit, frame_bytes * ack.packet.psn.distance_from(train.first_psn)});
  const double rate = RateFit(progress).rate();
  // In the worst case, timestamp errors tilt the fitted line by 1.5 times their peak-to-peak range
  // over the burst's duration. That range is twice the resolution.
  const double relative_error =
      1e-4 + 3.0 * static_cast<double>(link.rig().port(0).resolution().count()) /
                 static_cast<double>((steady.back().first_bit - steady.front().first_bit).count());
  return {
      {rate * (1 - relative_error),
       rate * (1 + relative_error),
       {evidence_of(steady.front()), evidence_of(steady.back())}},
      lost,
      Rate::of({link.shape_of(train).wire_bytes(/*position=*/0) *
                static_cast<std::uint64_t>(acks.back().packet.psn.distance_from(train.first_psn))},
               acks.back().first_bit - train.start)};
}

Measurement measure_drain(ReceiverLink& link) {
  constexpr Trait trait = trait::receiver_drain_rate;
  Rig& rig = link.rig();
  const Rate offered = link.max_send_rate();
  const Rate max_drain_rate = std::get<Rate>(declaration(trait).range.high);
  // A rate within 0.5% of the offered rate cannot be told from keeping up.
  const auto falls_behind = [&](const BurstResult& burst) {
    return burst.rate.high < 0.995 * static_cast<double>(offered.bits_per_second);
  };

  // Noise can make a short burst look up to 10% slow, so a result in that range needs a long burst.
  std::uint32_t packets = short_burst;
  BurstResult first = send_burst(link, packets);
  if (first.rate.high > 0.9 * static_cast<double>(offered.bits_per_second))
    first = send_burst(link, long_burst);

  if (!rig.capabilities().direct_cable) {
    if (!first.lost && first.rate.low > 1.005 * static_cast<double>(max_drain_rate.bits_per_second))
      return Measurement::exactly(Beyond{}, first.rate.evidence);
    // Through a shared switch, a slow receiver cannot be told from a busy switch or a slow link.
    return Measurement::at_least(first.overall, first.rate.evidence);
  }
  if (!falls_behind(first)) {
    if (first.lost) {
      throw Unmeasurable("the receiver lost packets, although its ACKs never fell behind",
                         Absence::unknown_behaviour);
    }
    if (offered == rig.port(0).rate() || offered > max_drain_rate)
      return Measurement::exactly(Beyond{}, first.rate.evidence);
    return Measurement::at_least(offered, first.rate.evidence);
  }

  // Find the shortest burst that shows the same rate as `first`, and repeat that one.
  while (packets < long_burst && send_burst(link, packets).rate.low > 1.02 * first.rate.high)
    packets *= 2;
  return read_until_tight(
      Rate(), [&] { return std::vector{send_burst(link, packets).rate}; }, rig.tolerance(trait));
}

}  // namespace

Fingerprint measure_drain_rate(Rig& receiver) {
  ReceiverLink link(receiver, {.message_size = payload});
  link.warm_up();
  const Measurement rate = measure_drain(link);
  link.finish();
  return {{trait::receiver_drain_rate, rate}};
}

}  // namespace rocelab
