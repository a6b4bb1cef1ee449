#include "mechanisms/qp_isolation/probe/experiments.hpp"
#include "mechanisms/qp_isolation/traits.hpp"
#include "probing/sender_stream.hpp"

namespace rocelab {
namespace {

// DSCP 10, which the usual mapping puts in a different priority from the default, DSCP 26.
constexpr std::uint8_t other_class = ecn_capable_class(/*dscp=*/10);
constexpr Duration window = 100us;

/// Returns the stream's mean rate in bit/s over the `window` that ends at `until`.
double mean_rate(SenderStream& stream, Time until) {
  stream.watch_until(until);
  const std::span<const StreamFrame> frames =
      frames_between(stream.frames(), until - window, until);
  if (frames.empty()) return 0;
  const Bytes bytes{static_cast<std::uint64_t>(frames.back().bytes - frames.front().bytes)};
  return static_cast<double>(Rate::of(bytes, window).bits_per_second);
}

}  // namespace

/// Checks whether one traffic class can use the bandwidth that a throttled class leaves idle. The
/// second class is throttled first by withheld ACKs, which works on any sender, and then by CNPs,
/// the case in which this fault was first seen.
Fingerprint measure_work_conserving(Rig& sender) {
  require_two_qps(sender);
  const Loop& loop = sender.loop();
  // Every QP has the same MTU, since some designs have one MTU register for all.
  constexpr std::uint32_t mtu = 1024;
  SenderStream first(sender, {.mtu = mtu});
  first.settle();
  const double rate_alone = mean_rate(first, loop.now() + window);
  const auto result_of = [&](bool conserving) -> Fingerprint {
    const std::span<const StreamFrame> last = std::span(first.frames()).last(2);
    return {{trait::sender_work_conserving,
             Measurement::exactly(Flag{conserving}, {evidence_of(last[0]), evidence_of(last[1])})}};
  };
  // Two classes that each get a fixed half of the link fall well below 70%.
  const auto is_limited = [&](double rate) { return rate < 0.7 * rate_alone; };
  if (is_limited(mean_rate(first, loop.now() + window)))
    throw Unmeasurable("the sender's rate was not steady, even with no competing traffic");

  {
    const SenderStream unacked(
        sender, {.mtu = mtu, .traffic_class = other_class, .stop_after = Bytes{256}});
    if (is_limited(mean_rate(first, loop.now() + 2 * window))) return result_of(false);
  }
  const std::size_t address = sender.capabilities().addresses > 1 ? 1 : 0;
  SenderStream second(sender, {.mtu = mtu, .addresses = {address}, .traffic_class = other_class});
  // The CNPs last longer than the largest cnp_reaction that a sender can have.
  const Time end = second.send_cnps(sender.port(0).earliest(/*commands=*/3), 1500us, 1us);
  const double throttled_rate = mean_rate(second, end);
  const double first_rate = mean_rate(first, end);
  // The fault shows only if the CNPs slowed the second class (to under 15% of the full rate), and
  // did not slow both classes alike (the first kept over 35%).
  return result_of(throttled_rate >= 0.15 * rate_alone || first_rate <= 0.35 * rate_alone ||
                   !is_limited(first_rate));
}

}  // namespace rocelab
