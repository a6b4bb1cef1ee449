#include <cmath>

#include "mechanisms/receive_path/probe/drain_burst.hpp"
#include "mechanisms/receive_path/probe/experiments.hpp"
#include "mechanisms/receive_path/traits.hpp"
#include "probing/lone_response.hpp"

namespace rocelab {
namespace {

/// The short burst is enough to time a slow receiver. The long one fills a real NIC's buffer even
/// if its drain rate is close to line rate. The longest is for a buffer that filled only near the
/// end of the long one.
constexpr Bytes short_burst{1U << 20};
constexpr Bytes long_burst{32U << 20};
constexpr Bytes longest_burst{128U << 20};

double bits_per_second(Rate rate) { return static_cast<double>(rate.bits_per_second); }
Rate rate_from(double bits_per_second) { return {static_cast<std::uint64_t>(bits_per_second)}; }
Rate max_drain_rate() { return std::get<Rate>(trait::receiver_drain_rate.range.high); }

/// Through a shared switch, a slow receiver cannot be told from a busy switch or a slow link.
Measurement bound_through_switch(DrainBursts& bursts) {
  DrainBurst burst = bursts.send(bursts.packets_for(short_burst), bursts.max_rate());
  if (!burst.lost && burst.rate.high > 0.9 * bits_per_second(burst.offered))
    burst = bursts.send(bursts.packets_for(long_burst), bursts.max_rate());
  if (!burst.lost && burst.rate.low > 1.005 * bits_per_second(max_drain_rate()))
    return Measurement::exactly(Beyond{}, burst.rate.evidence);
  if (burst.overall == Rate())
    throw OutOfReach("a switch between the tester and the receiver drops too many frames");
  return Measurement::at_least(burst.overall, burst.rate.evidence);
}

/// Measures a receiver that drops packets without its ACKs showing a backlog, because it
/// acknowledges them as they enter its buffer, or because that buffer is small.
///
/// At the first loss, the packets delivered are a full buffer plus those drained so far. Two bursts
/// at different rates lose their first packet at different times, and the difference between them
/// leaves only what was drained. So this searches for a rate that lasts much longer than `fast`.
Measurement drain_from_losses(DrainBursts& bursts, const DrainBurst& fast) {
  constexpr int max_steps = 14;
  constexpr std::uint32_t min_difference = 1024;
  const std::uint32_t wanted = fast.delivered + std::max(fast.delivered / 2, min_difference);
  const std::uint32_t packets = std::min(4 * wanted, bursts.packets_for(longest_burst));
  double too_fast = bits_per_second(fast.offered);
  double too_slow = bits_per_second(std::get<Rate>(trait::receiver_drain_rate.range.low)) / 2;
  for (int step = 0; step < max_steps; ++step) {
    const double offered = std::sqrt(too_slow * too_fast);
    const DrainBurst slow = bursts.send(packets, rate_from(offered));
    if (!slow.lost || slow.delivered < wanted) {
      (slow.lost ? too_fast : too_slow) = offered;
      continue;
    }
    const double difference = slow.delivered - fast.delivered;
    const double rate =
        difference / (slow.delivered / offered - fast.delivered / bits_per_second(fast.offered));
    const double error = rate * 2 * DrainBursts::ack_every / difference;
    // The test of the result is that the receiver sustains a little less.
    if (bursts.send(2 * packets, rate_from(0.98 * (rate - error))).lost) break;
    return median_of(Rate(), {{rate - error, rate + error, slow.rate.evidence}});
  }
  throw Unmeasurable("the receiver lost packets, but not as a buffer that drains at one rate would",
                     Absence::unknown_behaviour);
}

/// Whether two readings are within 1% of each other.
bool rates_agree(const Reading& one, const Reading& other) {
  return one.low <= 1.01 * other.high && other.low <= 1.01 * one.high;
}

/// A receiver that cannot keep up acknowledges at its drain rate, whether it pauses the tester or
/// drops the excess. The bursts grow until two in a row show the same rate.
Measurement measure_drain(DrainBursts& bursts) {
  constexpr int max_bursts = 8;
  const Rate top = bursts.max_rate();
  Bytes size = short_burst;
  Rate offered = top;
  std::optional<Reading> previous;
  for (int sent = 1; sent <= max_bursts; ++sent) {
    const DrainBurst burst = bursts.send(bursts.packets_for(size), offered);
    if (burst.fell_behind()) {
      const bool is_precise = burst.rate.high < 1.03 * burst.rate.low;
      if (previous && rates_agree(*previous, burst.rate) && (is_precise || sent == max_bursts))
        return median_of(Rate(), {burst.rate});
      previous = burst.rate;
      // A smaller excess takes longer to overflow the buffer, which leaves more ACKs to time.
      if (burst.is_cut_short && !is_precise)
        offered = rate_from((3 * burst.rate.high + bits_per_second(offered)) / 4);
      if (!burst.is_cut_short || !is_precise)
        size = std::max(size, std::min(Bytes{4 * size.count}, long_burst));
    } else if (burst.lost) {
      return drain_from_losses(bursts, burst);
    } else if (size < long_burst || offered < top) {
      size = std::max(size, long_burst);
      offered = top;
    } else if (burst.paused && size < longest_burst) {
      size = longest_burst;
    } else if (top == bursts.rig().port(0).rate() || top > max_drain_rate()) {
      return Measurement::exactly(Beyond{}, burst.rate.evidence);
    } else {
      return Measurement::at_least(top, burst.rate.evidence);
    }
  }
  throw Unmeasurable("the receiver fell behind, but at a different rate in each burst",
                     Absence::unknown_behaviour);
}

/// Overloads a receiver that drains at `drain`, and returns its backlog when it first paused the
/// tester or lost a packet.
std::vector<ResponseCurve> backlog_response(DrainBursts& bursts, Rate drain) {
  constexpr double largest_backlog = 12U << 20;
  const double excess_share = 1 - bits_per_second(drain) / bits_per_second(bursts.max_rate());
  // The drain rate's own error would outweigh a smaller excess.
  if (excess_share < 0.05) return {};
  const Bytes size =
      std::min(longest_burst, Bytes{static_cast<std::uint64_t>(largest_backlog / excess_share)});
  const DrainBurst burst = bursts.send(bursts.packets_for(size), bursts.max_rate());
  if (!burst.lost && !burst.before_pause) return {};
  const double backlog =
      excess_share * burst.before_pause.value_or(burst.delivered) * bursts.payload_bytes();
  const double error = 2.0 * DrainBursts::ack_every * bursts.payload_bytes();
  return {lone_response("overload", "backlog_bytes", backlog - error, backlog + error)};
}

}  // namespace

Fingerprint measure_drain_rate(Rig& receiver) {
  DrainBursts bursts(receiver);
  Measurement rate =
      receiver.capabilities().direct_cable ? measure_drain(bursts) : bound_through_switch(bursts);
  // A polling core's own lateness would pass for a pause.
  if (const auto* const drain = rate.value ? std::get_if<Rate>(&*rate.value) : nullptr;
      drain != nullptr && !rate.is_bound() && !receiver.max_lateness())
    rate.responses = backlog_response(bursts, *drain);
  bursts.finish();
  return {{trait::receiver_drain_rate, rate}};
}

}  // namespace rocelab
