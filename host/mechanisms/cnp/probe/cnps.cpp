#include "mechanisms/cnp/probe/cnp_limit.hpp"
#include "mechanisms/cnp/probe/marks.hpp"
#include "mechanisms/cnp/traits.hpp"
#include "probing/experiment.hpp"
#include "probing/psn_gaps.hpp"
#include "probing/samples.hpp"

namespace rocelab {
namespace {

struct TimedCnp {
  TracedPacket cnp;
  Sample delay;
};

/// Marks one packet after a long idle time, so that the CNP rate limiter cannot delay the response.
/// The packet requests no ACK, which the CNP might queue behind. The next packet's ACK shows that
/// it arrived.
std::optional<TimedCnp> mark_one_packet(ReceiverLink& link) {
  return link.retry_on_loss([&] {
    link.idle(ReceiverLink::idle_time);
    link.mark_all();
    Train no_ack = link.new_writes();
    no_ack.ack_last = false;
    const TracedPacket marked = link.send({no_ack});
    std::optional<TimedCnp> timed;
    if (const auto cnp = link.trace().await(Direction::received, &Packet::is_cnp, answer_timeout))
      timed = TimedCnp{*cnp, delay_between(marked, *cnp, link.rig())};
    link.rig().port(0).clear_rules();
    link.recover_losses();
    return timed;
  });
}

/// Some receivers send CNPs only at the ticks of a free-running timer, whose period is `interval`.
/// Their delay depends on when the mark comes, so this returns its median with its whole range. For
/// other receivers, it returns nothing.
std::optional<Measurement> delay_to_next_tick(ReceiverLink& link, Duration interval) {
  constexpr std::uint32_t marks = 64;
  // A gap of 2.618 intervals spreads the marks evenly over the period, as the golden ratio does.
  const Duration gap = std::max(interval / 1000 * 2618, link.shortest_gap());
  const MarkTrial trial = send_marks(link, {0}, marks, gap);
  const auto is_whole_periods = [&](Duration time) {
    const Duration slack = interval / 10;
    return time > slack && (time + slack) % interval < 2 * slack;
  };
  const std::vector<Duration> gaps = trial.cnp_gaps();
  if (trial.cnps.size() != marks ||
      4 * std::ranges::count_if(gaps, is_whole_periods) < 3 * std::ssize(gaps))
    return {};
  std::vector<Sample> delays;
  delays.reserve(marks);
  for (std::size_t index = 0; index < marks; ++index)
    delays.push_back(delay_between(trial.marks[index], trial.cnps[index], link.rig()));
  // The shortest delay seen may exceed the shortest possible by the step between the marks' phases.
  const Duration low = std::ranges::min(delays, {}, &Sample::low).low - interval / 16;
  Measurement delay = median_of(delays);
  const Duration high = std::get<Duration>(delay.interval.high) + interval / 2;
  delay.interval = {
      Duration(std::chrono::floor<std::chrono::nanoseconds>(std::max(low, Duration()))),
      Duration(std::chrono::ceil<std::chrono::nanoseconds>(high))};
  return delay;
}

Measurement measure_cnp_delay(ReceiverLink& link, const Measurement& interval) {
  if (interval.value && *interval.value > Value(Duration())) {
    if (auto delay = delay_to_next_tick(link, std::get<Duration>(*interval.value))) return *delay;
  }
  return sample_until_tight(
      [&]() -> std::vector<Sample> {
        const std::optional<TimedCnp> timed = mark_one_packet(link);
        if (!timed)
          throw Unmeasurable("the receiver sent a CNP for only some of the ECN-marked packets");
        return {timed->delay};
      },
      link.rig().tolerance());
}

Measurement dscp_of(const TracedPacket& cnp) {
  return Measurement::exactly(Count{cnp.packet.traffic_class >> 2}, {evidence_of(cnp)});
}

/// For a receiver that answers no mark, reads the DSCP from a CNP for a loss.
Measurement dscp_after_loss(ReceiverLink& link) {
  const LossAnswers answers = answers_to_loss(link);
  if (answers.cnp) return dscp_of(*answers.cnp);
  return Measurement::failed("the receiver sent no CNP, for an ECN mark or for a loss",
                             Absence::hidden);
}

/// Whether a switch on the path may be rewriting DSCPs: the ACKs so far do not have their
/// requests'.
bool path_may_rewrite_dscp(ReceiverLink& link) {
  const std::vector<TracedPacket>& requests = link.trace().all(Direction::sent);
  const std::vector<TracedPacket> acks =
      link.trace().matching(Direction::received, &Packet::is_ack);
  return !link.rig().capabilities().direct_cable && !requests.empty() && !acks.empty() &&
         acks.back().packet.traffic_class >> 2 != requests.back().packet.traffic_class >> 2;
}

/// Measures what one QP can show, which is all but the limiter's scope.
Fingerprint measure_cnps_of_one_qp(Rig& receiver) {
  using namespace trait;
  ReceiverLink link(receiver, {});
  link.warm_up();
  const bool is_dscp_in_doubt = path_may_rewrite_dscp(link);
  std::optional<TimedCnp> first;
  for (int trial = 0; trial < 3 && !first; ++trial) first = mark_one_packet(link);
  Fingerprint measured;
  Measurement& interval = measured[receiver_cnp_interval];
  if (first) {
    interval = attempt([&] { return measure_cnp_interval(link); });
    measured[receiver_cnp_delay] = attempt([&] { return measure_cnp_delay(link, interval); });
    measured[receiver_cnp_dscp] = dscp_of(first->cnp);
  } else {
    interval = Measurement::failed("no ECN-marked packet got a CNP");
    measured[receiver_cnp_delay] = Measurement::exactly(Beyond{});
    measured[receiver_cnp_dscp] = dscp_after_loss(link);
  }
  if (is_dscp_in_doubt && measured[receiver_cnp_dscp].value) {
    measured[receiver_cnp_dscp] =
        OutOfReach(
            "ACKs arrive with another DSCP than their requests, so a switch between the "
            "tester and the receiver may be rewriting it")
            .measurement();
  }
  link.finish();
  return measured;
}

Fingerprint measure_cnps(Rig& receiver) {
  Fingerprint measured = measure_cnps_of_one_qp(receiver);
  // An interrupted trial may have left its marking rule behind.
  receiver.port(0).clear_rules();
  const Measurement& interval = measured[trait::receiver_cnp_interval];
  measured[trait::receiver_cnp_scope] =
      attempt([&] { return measure_cnp_scope(receiver, interval); });
  return measured;
}

}  // namespace

std::vector<Experiment> cnp_experiments() {
  return {{.traits = {trait::receiver_cnp_delay, trait::receiver_cnp_interval,
                      trait::receiver_cnp_scope, trait::receiver_cnp_dscp},
           .perform = measure_cnps,
           .traffic = "The tester sends short bursts of small WRITEs with ECN marks."}};
}

}  // namespace rocelab
