#include "mechanisms/cnp/probe/cnp_limit.hpp"

#include <cmath>

#include <fmt/core.h>

#include "mechanisms/cnp/traits.hpp"
#include "probing/experiment.hpp"

namespace rocelab {
namespace {

/// A stream of ECN-marked packets ("marks"), and the CNPs that the receiver sent in response.
struct MarkTrial {
  std::vector<TracedPacket> marks;
  std::vector<TracedPacket> cnps;
  /// The tester's worst timestamp error during the trial.
  Lag lag;

  bool all_answered() const { return cnps.size() >= marks.size(); }
  std::vector<Evidence> evidence() const {
    std::vector<Evidence> frames{evidence_of(marks[0]), evidence_of(marks[1])};
    for (std::size_t index = 0; index < std::min<std::size_t>(cnps.size(), 2); ++index)
      frames.push_back(evidence_of(cnps[index]));
    return frames;
  }
};

Duration span_of(const std::vector<TracedPacket>& frames) {
  return frames.back().first_bit - frames.front().first_bit;
}

/// Sends `marks` marked packets on each QP, `gap` apart, and collects the CNPs. The packets are
/// empty WRITEs, which are the least work for a slow receiver. They request no ACK; the ACK of a
/// later packet shows that all of them arrived.
MarkTrial send_marks(ReceiverLink& link, const std::vector<std::size_t>& qps, std::uint32_t marks,
                     Duration gap) {
  Rig& rig = link.rig();
  const auto trial = [&]() -> std::optional<MarkTrial> {
    link.idle(ReceiverLink::idle_time);
    std::vector<Train> trains;
    for (const std::size_t qp : qps) {
      Train& train = trains.emplace_back(link.new_writes(qp, marks));
      train.message_size = {};
      train.ack_last = false;
      train.pace = gap;
    }
    link.send(trains);
    // Wait for the last CNPs.
    rig.await([] { return false; }, ReceiverLink::idle_time);
    MarkTrial result{link.trace().all(Direction::sent),
                     link.trace().matching(Direction::received, &Packet::is_cnp), rig.lag()};
    for (const std::size_t qp : qps) link.recover_losses(qp);
    if (link.trace().matching(Direction::received, &Packet::is_sequence_nak).empty()) return result;
    return {};
  };
  std::optional<MarkTrial> result = link.retry_on_loss(trial);
  if (!result) link.give_up_on_loss();
  link.idle(ReceiverLink::idle_time);
  return std::move(*result);
}

/// Returns the wire size of one marked packet.
std::size_t mark_bytes(const ReceiverLink& link) {
  Train empty = link.writes();
  empty.message_size = {};
  return link.shape_of(empty).wire_bytes(/*position=*/0);
}

Duration smallest_gap_in(const std::vector<TracedPacket>& frames) {
  Duration smallest = Duration::max();
  for (std::size_t index = 1; index < frames.size(); ++index)
    smallest = std::min(smallest, frames[index].first_bit - frames[index - 1].first_bit);
  return smallest;
}

}  // namespace

Measurement measure_cnp_interval(ReceiverLink& link) {
  using std::chrono::nanoseconds;
  constexpr std::uint32_t marks = 160;
  Rig& rig = link.rig();
  const Duration clock_error = 2 * rig.port(0).resolution();
  const Duration min_gap =
      std::max<Duration>(250ns, link.max_send_rate().time_of(mark_bytes(link)));

  // The search's lower end: a gap at which some marks get no CNP.
  Duration too_short = min_gap;
  // The search's upper end: a gap at which every mark gets a CNP.
  Duration long_enough = ReceiverLink::idle_time;
  // The CNP interval is proved to be at least this. It is empty until some mark gets no CNP.
  std::optional<Duration> lower_bound;
  // The trial with the shortest gap at which every mark got a CNP.
  std::optional<MarkTrial> answered;
  Curve curve{"mark_gap_ns", "cnps_per_mark"};
  const Duration precision =
      rig.capabilities().precise_timestamps ? Duration(2ns) : rig.tolerance().at(Duration()) / 20;
  // Bisect on a logarithmic scale, since the interval may be anywhere from 250 ns to 2 ms.
  while (long_enough - too_short > long_enough / 1000 + precision || curve.points.empty()) {
    const Duration gap(std::llround(std::sqrt(static_cast<double>(too_short.count()) *
                                              static_cast<double>(long_enough.count()))));
    MarkTrial result = send_marks(link, {0}, marks, gap);
    // A CNP that a shared switch dropped looks like one that was never sent, so try again.
    if (!result.all_answered() && !rig.capabilities().direct_cable)
      result = send_marks(link, {0}, marks, gap);
    curve.points.push_back(
        {static_cast<double>(gap.count()) / 1000, static_cast<double>(result.cnps.size()) / marks});
    if (result.all_answered()) {
      long_enough = gap;
      answered = std::move(result);
    } else {
      too_short = gap;
      // Queueing in a shared switch may bring a few marks closer together than the known lag
      // allows. So the gap counts as a lower bound only if over a tenth of the CNPs are missing.
      const bool is_lower_bound =
          rig.capabilities().direct_cable || 10 * result.cnps.size() < 9 * result.marks.size();
      const Duration closest_gap = smallest_gap_in(result.marks) - result.lag.sending - clock_error;
      lower_bound =
          std::max(lower_bound.value_or(Duration()), is_lower_bound ? closest_gap : Duration());
    }
  }
  if (!answered) answered = send_marks(link, {0}, marks, long_enough);
  std::ranges::sort(curve.points);
  if (!answered->all_answered()) {
    return Measurement::failed(
        fmt::format("some marks got no CNP, even when sent {} apart", to_text(long_enough)),
        if_device_is_cause(rig, Absence::unknown_behaviour), curve);
  }
  if (!lower_bound && min_gap > std::get<Duration>(trait::receiver_cnp_interval.range.low)) {
    throw OutOfReach(fmt::format("every mark got a CNP, and at {} they cannot be closer than {}",
                                 to_text(link.max_send_rate()), to_text(min_gap)));
  }
  const Duration span = span_of(answered->marks) + answered->lag.sending + clock_error;
  // If the CNPs took much longer than the marks, the receiver had queued the marks, and so saw them
  // further apart than they were sent.
  if (span_of(answered->cnps) > span + span / 4 + answered->lag.receiving + 50us) {
    return Measurement::failed("the receiver processes marks too slowly to show a CNP interval",
                               if_device_is_cause(rig, Absence::unknown_behaviour), curve);
  }

  // The interval is at most the mean gap between marks that all got a CNP. The divisor is one less
  // than the number of gaps, because a receiver may defer a CNP to the end of its interval instead
  // of suppressing it, and so fit one more CNP into the stream.
  const Duration high = std::chrono::ceil<nanoseconds>(span / (marks - 2));
  const Duration low = std::chrono::floor<nanoseconds>(lower_bound.value_or(Duration()));
  const Duration value = std::chrono::round<nanoseconds>((too_short + long_enough) / 2);
  if (low > high) throw Unmeasurable("the tester did not send its marks at an even pace");
  return {.value = std::clamp(value, low, high),
          .interval = {low, high},
          .evidence = answered->evidence(),
          .curve = curve};
}

Measurement measure_cnp_scope(ReceiverLink& link, const Measurement& interval) {
  constexpr std::uint32_t marks = 32;
  if (!interval.value) return Measurement::failed(interval.reason, interval.absence);
  require(link.rig(), Need::precise_timestamps);
  // Each point of the curve is {gap between marks, CNPs per mark}.
  if (std::ranges::all_of(interval.curve.points, [](const auto& point) { return point[1] >= 1; }))
    throw OutOfReach("every ECN-marked packet got a CNP, so no rate limiter was seen");

  const Duration max_interval = std::get<Duration>(interval.interval.high);
  const Duration two_marks_time = link.rig().port(0).rate().time_of(2 * mark_bytes(link) + 1);
  // Mark each QP a little less often than its limiter allows, and leave the wire room for both.
  const Duration gap = std::max(max_interval + max_interval / 16, two_marks_time);
  std::vector<Evidence> evidence;
  const auto shares_with = [&](std::size_t other_qp) {
    for (int trial = 0; trial < 3; ++trial) {
      const MarkTrial both = send_marks(link, {0, other_qp}, marks, gap);
      const std::size_t cnps_alone = send_marks(link, {0}, marks, gap).cnps.size();
      std::ranges::copy(both.evidence(), std::back_inserter(evidence));
      // Up to 1.3 times the CNPs of one QP means a shared limiter, and 1.8 times or more means two.
      if (10 * both.cnps.size() <= 13 * cnps_alone) return true;
      if (10 * both.cnps.size() >= 18 * cnps_alone) return false;
    }
    throw Unmeasurable("marking two QPs gave more CNPs than marking one, but not twice as many",
                       if_device_is_cause(link.rig(), Absence::unknown_behaviour));
  };
  std::string_view scope = "qp";
  if (shares_with(1)) {
    if (link.rig().capabilities().addresses < 2) {
      throw OutOfReach(
          "QPs of one address share the limit; to tell \"source\" from \"port\", give "
          "tester.address a second one");
    }
    scope = shares_with(2) ? "port" : "source";
  }
  return Measurement::exactly(choice_named(trait::receiver_cnp_scope, scope), evidence);
}

}  // namespace rocelab
