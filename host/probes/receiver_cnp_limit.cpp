#include "probes/receiver_cnp_limit.hpp"

#include <cmath>

#include <fmt/core.h>

#include "probes/experiments.hpp"

namespace rocelab {
namespace {

/// What a stream of marks drew.
struct Tally {
  std::vector<Seen> marks;
  std::vector<Seen> cnps;
  Lag lag;

  bool all_answered() const { return cnps.size() >= marks.size(); }
  std::vector<Evidence> evidence() const {
    std::vector<Evidence> frames{evidence_of(marks[0]), evidence_of(marks[1])};
    for (std::size_t index = 0; index < std::min<std::size_t>(cnps.size(), 2); ++index)
      frames.push_back(evidence_of(cnps[index]));
    return frames;
  }
};

Duration span_of(const std::vector<Seen>& frames) {
  return frames.back().first_bit - frames.front().first_bit;
}

/// Empty WRITEs are the shortest frames, and so the least work for a receiver that is slow. They
/// ask for no ACK; that of a later packet shows that all arrived.
Tally mark(ReceiverLink& link, const std::vector<std::size_t>& qps, std::uint32_t marks,
           Duration gap) {
  Rig& rig = link.rig();
  const auto trial = [&]() -> std::optional<Tally> {
    link.rest(ReceiverLink::quiet);
    std::vector<Train> trains;
    for (const std::size_t qp : qps) {
      Train& train = trains.emplace_back(link.new_writes(qp, marks));
      train.message_size = {};
      train.ack_last = false;
      train.pace = gap;
    }
    link.play(trains);
    rig.await([] { return false; }, ReceiverLink::quiet);
    Tally tally{link.trace().all(Direction::sent),
                link.trace().matching(Direction::received, &Packet::is_cnp), rig.lag()};
    for (const std::size_t qp : qps) link.catch_up(qp);
    if (link.trace().matching(Direction::received, &Packet::is_sequence_nak).empty()) return tally;
    return {};
  };
  std::optional<Tally> tally = link.despite_loss(trial);
  if (!tally) link.give_up_on_loss();
  link.rest(ReceiverLink::quiet);
  return std::move(*tally);
}

/// In place, the switch may be what does not fit.
Absence misfit(const Rig& rig) {
  return rig.network().in_place ? Absence::unreachable : Absence::unknown_behaviour;
}

std::size_t mark_bytes(const ReceiverLink& link) {
  Train empty = link.writes();
  empty.message_size = {};
  return link.shape_of(empty).wire_bytes(0);
}

Duration least_gap(const std::vector<Seen>& frames) {
  Duration least = Duration::max();
  for (std::size_t index = 1; index < frames.size(); ++index)
    least = std::min(least, frames[index].first_bit - frames[index - 1].first_bit);
  return least;
}

}  // namespace

Measurement measure_cnp_interval(ReceiverLink& link) {
  using std::chrono::nanoseconds;
  constexpr std::uint32_t marks = 160;
  Rig& rig = link.rig();
  const Duration stamps = 2 * rig.port(0).resolution();
  const Duration densest = std::max<Duration>(250ns, link.top_rate().time_of(mark_bytes(link)));

  Duration too_short = densest;
  Duration enough = ReceiverLink::quiet;
  std::optional<Duration> low;
  std::optional<Tally> answered;
  Curve curve{"mark_gap_ns", "cnps_per_mark"};
  const Duration fine = rig.through_os() ? rig.tolerance().at(Duration()) / 20 : Duration(2ns);
  while (enough - too_short > enough / 1000 + fine || curve.points.empty()) {
    const Duration gap(std::llround(
        std::sqrt(static_cast<double>(too_short.count()) * static_cast<double>(enough.count()))));
    Tally tally = mark(link, {0}, marks, gap);
    // A CNP that a switch has lost looks like one that was never sent.
    if (!tally.all_answered() && rig.network().in_place) tally = mark(link, {0}, marks, gap);
    curve.points.push_back(
        {static_cast<double>(gap.count()) / 1000, static_cast<double>(tally.cnps.size()) / marks});
    if (tally.all_answered()) {
      enough = gap;
      answered = std::move(tally);
    } else {
      too_short = gap;
      // A queue on the way may bring a few marks closer than its known lag, but not a tenth.
      const bool sure = !rig.network().in_place || 10 * tally.cnps.size() < 9 * tally.marks.size();
      const Duration closest = least_gap(tally.marks) - tally.lag.sending - stamps;
      low = std::max(low.value_or(Duration()), sure ? closest : Duration());
    }
  }
  if (!answered) answered = mark(link, {0}, marks, enough);
  std::ranges::sort(curve.points);
  if (!answered->all_answered()) {
    return Measurement::failed(
        fmt::format("some marks drew no CNP even at {} apart", to_text(enough)), misfit(rig),
        curve);
  }
  if (!low && densest > std::get<Duration>(declaration(Trait::receiver_cnp_interval).range.low)) {
    throw OutOfReach(fmt::format("every mark drew a CNP, and at {} they cannot be closer than {}",
                                 to_text(link.top_rate()), to_text(densest)));
  }
  const Duration span = span_of(answered->marks) + answered->lag.sending + stamps;
  if (span_of(answered->cnps) > span + span / 4 + answered->lag.receiving + 50us) {
    return Measurement::failed("the receiver takes in marks more slowly than it may answer them",
                               misfit(rig), curve);
  }

  // A receiver that puts a CNP off until its interval is over, and does not drop it, can fit one
  // more into the stream.
  const Duration high = std::chrono::ceil<nanoseconds>(span / (marks - 2));
  const Duration least = std::chrono::floor<nanoseconds>(low.value_or(Duration()));
  const Duration value = std::chrono::round<nanoseconds>((too_short + enough) / 2);
  if (least > high) throw Unmeasurable("the tester did not keep the pace of its marks");
  return {.value = std::clamp(value, least, high),
          .interval = {least, high},
          .evidence = answered->evidence(),
          .curve = curve};
}

Measurement measure_cnp_scope(ReceiverLink& link, const Measurement& interval) {
  constexpr std::uint32_t marks = 32;
  if (!interval.value) return Measurement::failed(interval.reason, interval.absence);
  if (link.rig().through_os())
    throw OutOfReach("an operating system on the way cannot keep two marks together");
  if (std::ranges::all_of(interval.curve.points, [](const auto& point) { return point[1] >= 1; }))
    throw OutOfReach("every mark drew a CNP, so there is no limit to share");

  const Duration longest = std::get<Duration>(interval.interval.high);
  const Duration room_for_both = link.rig().port(0).rate().time_of(2 * mark_bytes(link) + 1);
  const Duration gap = std::max(longest + longest / 16, room_for_both);
  std::vector<Evidence> evidence;
  const auto shares_with = [&](std::size_t other) {
    for (int trial = 0; trial < 3; ++trial) {
      const Tally both = mark(link, {0, other}, marks, gap);
      const std::size_t alone = mark(link, {0}, marks, gap).cnps.size();
      std::ranges::copy(both.evidence(), std::back_inserter(evidence));
      if (10 * both.cnps.size() <= 13 * alone) return true;
      if (10 * both.cnps.size() >= 18 * alone) return false;
    }
    throw Unmeasurable("marks on two QPs drew more CNPs than on one, but not twice as many",
                       misfit(link.rig()));
  };
  Sharing sharing = Sharing::qp;
  if (shares_with(1)) {
    if (link.rig().network().addresses < 2) {
      throw OutOfReach(
          "QPs of one address share the limit; to tell source from port, give tester.address a "
          "second one");
    }
    sharing = shares_with(2) ? Sharing::port : Sharing::address;
  }
  return Measurement::exactly(Choice{static_cast<std::size_t>(sharing)}, evidence);
}

}  // namespace rocelab
