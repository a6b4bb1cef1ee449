#include "mechanisms/cnp/probe/cnp_limit.hpp"
#include "mechanisms/cnp/probe/marks.hpp"
#include "mechanisms/cnp/traits.hpp"
#include "probing/experiment.hpp"

namespace rocelab {
namespace {

/// Whether a QP of the tester's first address shares a limiter with one of address number
/// `other_address`. Each QP is marked just slowly enough for a limiter of its own, so marking both
/// doubles the CNPs unless they share one.
bool shares_limiter(Rig& receiver, std::size_t other_address, Duration interval,
                    std::vector<Evidence>& evidence) {
  constexpr std::uint32_t marks = 48;
  constexpr int trials = 3;
  ReceiverLink link(receiver, {.qps = 2}, {0, other_address});
  link.warm_up();
  const Duration gap = std::max(interval + interval / 8, 2 * link.shortest_gap());
  for (int round = 0; round < 2; ++round) {
    // A stall of the receiver can only cost CNPs, so the best of several trials counts.
    std::size_t cnps_alone = 0;
    MarkTrial both;
    for (int trial = 0; trial < trials; ++trial) {
      cnps_alone = std::max(cnps_alone, send_marks(link, {0}, marks, gap).cnps.size());
      MarkTrial next = send_marks(link, {0, 1}, marks, gap);
      if (next.cnps.size() >= both.cnps.size()) both = std::move(next);
    }
    // Up to 1.4 times the CNPs of one QP means a shared limiter, and 1.7 times or more means two.
    const bool is_shared = 10 * both.cnps.size() <= 14 * cnps_alone;
    if (!is_shared && 10 * both.cnps.size() < 17 * cnps_alone) continue;
    std::ranges::copy(both.evidence(), std::back_inserter(evidence));
    link.finish();
    return is_shared;
  }
  throw Unmeasurable("marking two QPs gave more CNPs than marking one, but not twice as many",
                     if_device_is_cause(receiver, Absence::unknown_behaviour));
}

}  // namespace

Measurement measure_cnp_scope(Rig& receiver, const Measurement& interval) {
  if (!interval.value) return Measurement::failed(interval.reason, interval.absence);
  require(receiver, Need::precise_timestamps);
  if (interval.value == Value(Duration()))
    throw OutOfReach("every ECN-marked packet got a CNP, so no rate limiter was seen");
  if (receiver.capabilities().qps < 2) throw OutOfReach("the receiver has only one QP");

  const Duration longest = std::get<Duration>(interval.interval.high);
  std::vector<Evidence> evidence;
  std::string_view scope = "qp";
  if (shares_limiter(receiver, /*other_address=*/0, longest, evidence)) {
    if (receiver.capabilities().addresses < 2) {
      throw OutOfReach(
          "QPs of one address share the limit; to tell \"source\" from \"port\", give "
          "tester.address a second one");
    }
    scope = shares_limiter(receiver, /*other_address=*/1, longest, evidence) ? "port" : "source";
  }
  return Measurement::exactly(choice_named(trait::receiver_cnp_scope, scope), evidence);
}

}  // namespace rocelab
