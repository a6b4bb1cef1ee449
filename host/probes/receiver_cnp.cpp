#include <algorithm>

#include "probes/experiments.hpp"
#include "probes/receiver_link.hpp"
#include "probes/samples.hpp"

namespace rocelab {
namespace {

// Twice the longest interval in the trait's range.
constexpr Duration quiet = 2ms;

/// Marks one packet after a long quiet, so that no limit on CNPs delays the answer. It asks for no
/// ACK, behind which the CNP might wait; the next packet's ACK shows that it arrived.
Measurement measure_delay(Rig& receiver, ReceiverLink& link) {
  return sample_answers(
      [&]() -> std::optional<Sample> {
        receiver.loop().run_for(quiet);
        const Seen marked = link.send_unanswered();
        const std::optional<Seen> cnp =
            link.trace().await(Direction::received, &Packet::is_cnp, longest_answer);
        std::optional<Sample> sample;
        if (cnp) sample = delay_between(marked, *cnp, receiver);
        link.send();
        link.await_ack();
        return sample;
      },
      receiver.tolerance(), "CNP");
}

/// Marks a packet every `gap` for `span`, and returns the spacing of the CNPs. A CNP may have
/// waited for the first mark after its interval, so the interval is up to one gap shorter.
std::vector<Sample> spacings(Rig& receiver, ReceiverLink& link, Duration gap, Duration span,
                             Duration delay) {
  receiver.loop().run_for(quiet);
  link.stream(static_cast<std::uint32_t>(span / gap + 1), gap);
  receiver.loop().run_for(2 * (delay + receiver.cable_delay() + receiver.port(0).round_trip()));

  const std::vector<Seen> cnps = link.trace().matching(Direction::received, &Packet::is_cnp);
  const Lag lag = receiver.lag();
  const Duration error = 2 * receiver.port(0).resolution() + lag.receiving;
  // Means over several intervals, which thin out the noise on each CNP's own delay.
  constexpr std::size_t intervals = 3;
  std::vector<Sample> samples;
  for (std::size_t last = intervals; last < cnps.size(); last += intervals) {
    const Duration mean =
        (cnps[last].first_bit - cnps[last - intervals].first_bit) / std::int64_t{intervals};
    samples.push_back({std::max(mean - gap - lag.sending - 2 * error, Duration::zero()),
                       mean + error,
                       {evidence_of(cnps[last - 1]), evidence_of(cnps[last])}});
  }
  if (samples.empty()) throw Unmeasurable("a stream of marked packets drew too few CNPs to time");
  return samples;
}

/// Marks every packet, so that the spacing of the CNPs is the receiver's own limit. The marks start
/// sparse and close in, which costs a few thousand packets whatever the interval is.
Measurement measure_interval(Rig& receiver, ReceiverLink& link, Duration delay) {
  // Leaves room on the way back for an ACK and a CNP for each packet.
  const Duration densest = 2 * link.packet_time();
  const Tolerance tolerance;
  Duration bound = quiet;
  for (;;) {
    const Duration gap = std::max(bound / 16, densest);
    const Measurement coarse = median_of(spacings(receiver, link, gap, 8 * bound, delay));
    const Duration found = std::get<Duration>(coarse.interval.high);
    const bool closing_in = found < bound / 2;
    bound = std::min(bound, found);
    if (!closing_in) break;
  }
  const Duration gap = std::max(tolerance.at(bound) / 3, densest);
  return sample_until_tight([&] { return spacings(receiver, link, gap, 52 * bound, delay); },
                            receiver.tolerance());
}

}  // namespace

Fingerprint measure_cnps(Rig& receiver) {
  ReceiverLink link(receiver);
  link.mark_all();
  const Measurement delay = measure_delay(receiver, link);
  Measurement interval = Measurement::failed("the receiver sent no CNP");
  if (const auto* longest = std::get_if<Duration>(&delay.interval.high)) {
    try {
      interval = measure_interval(receiver, link, *longest);
    } catch (const Unmeasurable& why) {
      interval = Measurement::failed(why.what());
    }
  }
  link.finish();
  return {{Trait::receiver_cnp_delay, delay}, {Trait::receiver_cnp_interval, interval}};
}

}  // namespace rocelab
