// Finds which other QPs slow down when one QP gets CNPs.

#include <algorithm>

#include "common/error.hpp"
#include "mechanisms/congestion_control/probe/rate_control.hpp"
#include "mechanisms/congestion_control/traits.hpp"

namespace rocelab::dcqcn {
namespace {

/// How long to keep throttling a QP: enough for sixty cuts at the longest cut_period.
constexpr Duration throttle_timeout = 12ms;

Measurement verdict_of(bool is_slowed, SenderStream& throttled, Time first_cnp, Frames other) {
  return Measurement::exactly(
      Flag{is_slowed}, {evidence_of(throttled.await_sent(first_cnp)), evidence_of(other.back())});
}

/// Lets two QPs share the link, and throttles the first. The second then keeps or gains bandwidth,
/// unless the CNPs slow it too. Returns nothing if the first cannot be brought below its share.
std::optional<Measurement> slows_busy_qp(Sender& sender,
                                         const std::vector<std::size_t>& addresses) {
  SenderStream stream(sender.rig, {.qps = 2, .mtu = 1024, .addresses = addresses});
  const Duration window = std::max<Duration>(200us, sender.time_of(2'000'000));
  const auto rate_of = [&](std::size_t qp, Time until) {
    return counted_rate(stream.frames(qp), until - window, until);
  };
  const Time settled = sender.rig.loop().now() + sender.warm_up + window;
  stream.watch_until(settled);
  const std::array before{rate_of(0, settled), rate_of(1, settled)};

  const Time start = sender.rig.port(0).earliest(/*commands=*/6);
  Time until = start;
  sender.cnps_end = stream.send_cnps(start, window, cnp_gap);
  do {
    // One window of CNPs is always scheduled ahead, so that they never pause.
    sender.cnps_end = stream.send_cnps(sender.cnps_end, window, cnp_gap);
    until += window;
    stream.watch_until(until);
  } while (rate_of(0, until) > before[0] / 8 && until < start + throttle_timeout);
  sender.rig.loop().run_until(sender.cnps_end);
  if (rate_of(0, until) > 0.7 * before[0]) return {};
  return verdict_of(rate_of(1, until) < 0.85 * before[1], stream, start, stream.frames(1));
}

/// Sends CNPs to a QP that is waiting for an ACK, while another has the link to itself. That shows
/// even a shallow cut.
Measurement slows_lone_qp(Sender& sender, const std::vector<std::size_t>& addresses) {
  SenderStream waiting(sender.rig,
                       {.mtu = 1024, .addresses = {addresses[0]}, .stop_after = Bytes{256}});
  SenderStream busy(sender.rig, {.mtu = 1024, .addresses = {addresses[1]}});
  busy.watch_until(sender.rig.loop().now() + sender.warm_up + 20us);
  const Time start = sender.rig.port(0).earliest(/*commands=*/3);
  const Time end = waiting.send_cnps(start, 300us, cnp_gap) + sender.max_delay;
  busy.watch_until(end);
  const std::vector<StreamFrame> bursts = burst_starts(
      frames_between(busy.frames(), start - 20us, end), sender.full_rate, 2 * sender.burst_bytes);
  const double threshold = sender.full_rate * (1 - (1 - sender.share) / 2);
  return verdict_of(slowest_rate(bursts, 16us).value_or(0) < threshold, waiting, start,
                    busy.frames());
}

/// Whether CNPs to one QP slow another, which goes to the same address of the tester or not.
Measurement slows_other_qp(Sender& sender, bool same_address) {
  const auto addresses = [&] {
    // Constructing a Trial waits until the sender has recovered from earlier CNPs.
    if (sender.keeps_state) {
      const Trial recovered(sender, {});
    }
    sender.rig.loop().run_until(sender.cnps_end);
    const std::size_t first = sender.next_address();
    if (same_address) return std::vector{first, first};
    return std::vector{first, sender.has_spare_addresses() ? sender.next_address() : 1};
  };
  std::optional<Measurement> found = slows_busy_qp(sender, addresses());
  return found ? std::move(*found) : slows_lone_qp(sender, addresses());
}

Measurement find_scope(Sender& sender) {
  const Capabilities& bench = sender.rig.capabilities();
  if (bench.qps < 2) throw OutOfReach("the sender has only one QP");
  const auto scope_is = [](std::string_view scope, Measurement result) {
    return Measurement::exactly(choice_named(trait::sender_rate_scope, scope),
                                std::move(result.evidence));
  };
  const Value yes = Flag{true};
  if (bench.addresses > 1) {
    if (const Measurement far = slows_other_qp(sender, /*same_address=*/false); far.value == yes)
      return scope_is("port", far);
  }
  const Measurement near = slows_other_qp(sender, /*same_address=*/true);
  if (near.value != yes) return scope_is("qp", near);
  if (bench.addresses > 1) return scope_is("destination", near);
  throw OutOfReach(
      "a CNP slows other QPs too; to tell \"destination\" from \"port\", give tester.address a "
      "second address");
}

}  // namespace

Measurement measure_rate_scope(Sender& sender) {
  try {
    return attempt([&] { return find_scope(sender); });
  } catch (const Unreachable& why) {
    // A sender may decline a second QP without having stated that limit.
    return Measurement::failed(std::string("skipped: ") + why.what(), Absence::unreachable);
  }
}

}  // namespace rocelab::dcqcn
