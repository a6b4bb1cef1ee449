#include "probes/experiments.hpp"
#include "probes/outflow.hpp"

namespace rocelab {
namespace {

// DSCP 10, which the usual map gives another priority than 26.
constexpr std::uint8_t other_class = ecn_capable_class(10);
constexpr Duration window = 100us;

/// In bit/s, over the window that ends at `until`.
double mean_rate(Outflow& flow, Time until) {
  flow.watch_until(until);
  const std::span<const Beat> beats = beats_between(flow.beats(), until - window, until);
  if (beats.empty()) return 0;
  const Bytes bytes{static_cast<std::uint64_t>(beats.back().bytes - beats.front().bytes)};
  return static_cast<double>(Rate::of(bytes, window).bits_per_second);
}

}  // namespace

/// One class streams while another is throttled: by withheld ACKs, which work on any sender, and
/// then by CNPs, under which the fault was first seen.
Fingerprint measure_work_conserving(Rig& sender) {
  if (sender.network().dscp)
    throw OutOfReach("it takes two traffic classes, and tester.dscp allows one");
  if (sender.network().in_place || sender.through_os())
    throw OutOfReach("the way to the tester sets the sender's pace, and hides what it could send");
  const Loop& loop = sender.loop();
  Outflow first(sender, {.mtu = 1024});
  first.settle();
  const double alone = mean_rate(first, loop.now() + window);
  const auto verdict = [&](bool conserving) -> Fingerprint {
    const std::span<const Beat> last = std::span(first.beats()).last(2);
    return {{Trait::sender_work_conserving,
             Measurement::exactly(Flag{conserving}, {evidence_of(last[0]), evidence_of(last[1])})}};
  };
  const auto held_to_share = [&](double rate) { return rate < 0.7 * alone; };
  if (held_to_share(mean_rate(first, loop.now() + window)))
    throw Unmeasurable("the sender's rate was not steady, even with nothing in its way");

  {
    const Outflow starved(sender, {.traffic_class = other_class, .held = Bytes{256}});
    if (held_to_share(mean_rate(first, loop.now() + 2 * window))) return verdict(false);
  }
  const std::size_t address = sender.network().addresses > 1 ? 1 : 0;
  Outflow notified(sender, {.mtu = 1024, .addresses = {address}, .traffic_class = other_class});
  // Past the slowest reaction in the trait's range.
  const Time end = notified.notify(sender.port(0).earliest(3), 1500us, 1us);
  const double throttled = mean_rate(notified, end);
  const double rest = mean_rate(first, end);
  // A sender whose CNPs slow both classes alike shows nothing here.
  return verdict(throttled >= 0.15 * alone || rest <= 0.35 * alone || !held_to_share(rest));
}

}  // namespace rocelab
