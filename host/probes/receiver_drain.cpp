#include <cmath>

#include <fmt/core.h>

#include "probes/experiments.hpp"
#include "probes/receiver_strain.hpp"

namespace rocelab {
namespace {

constexpr Bytes payload{1024};
/// A burst that is timed, and one that must fill a real NIC's buffer at the top of the range.
constexpr std::uint32_t short_burst = 1 << 10;
constexpr std::uint32_t long_burst = 1 << 15;
constexpr std::uint32_t ack_every = 8;

struct Burst {
  /// In bit/s, at which the receiver acknowledged what it took in order.
  Reading rate;
  bool lost = false;
  /// From the first packet's departure to the last ACK, which no noise on the way can overstate.
  Rate overall;
};

/// The least-squares slope of time over packets, in ps.
double time_per_packet(std::span<const Seen> acks) {
  const auto count = static_cast<double>(acks.size());
  double sum_x = 0;
  double sum_y = 0;
  double sum_xx = 0;
  double sum_xy = 0;
  for (const Seen& ack : acks) {
    const auto x = static_cast<double>(ack.packet.psn.distance_from(acks.front().packet.psn));
    const auto y = static_cast<double>((ack.first_bit - acks.front().first_bit).count());
    sum_x += x;
    sum_y += y;
    sum_xx += x * x;
    sum_xy += x * y;
  }
  return (count * sum_xy - sum_x * sum_y) / (count * sum_xx - sum_x * sum_x);
}

/// Sends to one page at the top rate. A receiver that cannot keep up acknowledges at its own rate,
/// whether it then pauses the tester or drops the rest.
Burst burst(ReceiverLink& link, std::uint32_t packets) {
  link.rest(ReceiverLink::quiet);
  Train train = link.new_writes(0, packets);
  train.message_size = payload;
  train.ack_last = false;
  train.ack_every = ack_every;
  link.play({train});
  const Psn end = link.next();
  link.play({link.new_writes()});
  const bool lost = !link.await_ack();
  // A NAK may overtake the ACKs before it.
  if (lost) link.rig().loop().run_for(ReceiverLink::quiet);
  const std::vector<Seen> acks = link.trace().matching(
      Direction::received,
      [&](const Packet& packet) { return packet.is_ack() && packet.psn.distance_from(end) < 0; });
  if (lost) link.catch_up();

  // Until the receiver is behind, ACKs keep the tester's pace.
  const std::span<const Seen> steady = std::span(acks).subspan(acks.size() / 4);
  if (steady.size() < 8) link.give_up_on_loss();

  const double bits = 8.0 * static_cast<double>(link.shape_of(train).wire_bytes(0));
  const double rate = bits * std::pico::den / time_per_packet(steady);
  // Stamps that are all wrong in the worst way tilt the line by 1.5 times their spread.
  const double error =
      1e-4 + 3.0 * static_cast<double>(link.rig().port(0).resolution().count()) /
                 static_cast<double>((steady.back().first_bit - steady.front().first_bit).count());
  return {
      {rate * (1 - error),
       rate * (1 + error),
       {evidence_of(steady.front()), evidence_of(steady.back())}},
      lost,
      Rate::of({link.shape_of(train).wire_bytes(0) *
                static_cast<std::uint64_t>(acks.back().packet.psn.distance_from(train.first_psn))},
               acks.back().first_bit - train.start)};
}

Measurement measure_drain(ReceiverLink& link) {
  constexpr Trait trait = Trait::receiver_drain_rate;
  Rig& rig = link.rig();
  const Rate offered = link.top_rate();
  const Rate top_of_range = std::get<Rate>(declaration(trait).range.high);
  const auto falls_behind = [&](const Burst& tried) {
    return tried.rate.high < 0.995 * static_cast<double>(offered.bits_per_second);
  };

  // Noise can make a short burst look slow, but not by a tenth.
  std::uint32_t packets = short_burst;
  Burst first = burst(link, packets);
  if (first.rate.high > 0.9 * static_cast<double>(offered.bits_per_second))
    first = burst(link, long_burst);

  if (rig.network().in_place) {
    if (!first.lost && first.rate.low > 1.005 * static_cast<double>(top_of_range.bits_per_second))
      return Measurement::exactly(Beyond{}, first.rate.evidence);
    // From here a slow receiver looks like a busy switch or a slow link.
    return Measurement::at_least(first.overall, first.rate.evidence);
  }
  if (!falls_behind(first)) {
    if (first.lost) {
      throw Unmeasurable("it lost packets, though its ACKs never fell behind",
                         Absence::unknown_behaviour);
    }
    if (offered == rig.port(0).rate() || offered > top_of_range)
      return Measurement::exactly(Beyond{}, first.rate.evidence);
    return Measurement::at_least(offered, first.rate.evidence);
  }

  // Bursts grow until they are long enough to show what the first one did.
  while (packets < long_burst && burst(link, packets).rate.low > 1.02 * first.rate.high)
    packets *= 2;
  return read_until_tight(
      Rate(), [&] { return std::vector{burst(link, packets).rate}; }, rig.tolerance(trait));
}

}  // namespace

Fingerprint measure_drain_rate(Rig& receiver) {
  require_leave_to_strain(receiver);
  ReceiverLink link(receiver, {.message_size = payload});
  link.warm_up();
  const Measurement rate = measure_drain(link);
  link.finish();
  return {{Trait::receiver_drain_rate, rate}};
}

}  // namespace rocelab
