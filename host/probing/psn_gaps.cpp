#include "probing/psn_gaps.hpp"

#include <fmt/core.h>

#include "mechanisms/reordering/traits.hpp"
#include "probing/experiment.hpp"

namespace rocelab {
namespace {

/// Skips a PSN, sends `packets` after it, and returns the skipped PSN.
Psn send_past_gap(ReceiverLink& link, std::uint32_t packets) {
  // Some receivers limit the rate of their NAKs, and a CNP for a loss is limited like any other.
  link.idle(ReceiverLink::idle_time);
  const Psn missing = link.skip_psn();
  Train train = link.new_writes(0, packets);
  train.pace = link.light_load_gap();
  link.send({train});
  return missing;
}

/// One trial of `count_kept`. It returns nothing if the packet that fills the gap was lost.
std::optional<KeptPackets> fill_gap(ReceiverLink& link, std::uint32_t packets) {
  Rig& rig = link.rig();
  const Psn missing = send_past_gap(link, packets);
  Train filler = link.writes();
  filler.first_psn = missing;
  KeptPackets kept{.evidence = {evidence_of(link.trace().all(Direction::sent).back())}};
  kept.evidence.push_back(evidence_of(link.send({filler})));
  // One new packet follows, for a receiver that reports its progress only when it is asked.
  link.wait(link.light_load_gap());
  link.send({link.new_writes()});

  const auto acknowledged = [&] { return link.first_unacknowledged().distance_from(missing); };
  const bool is_filled = rig.await([&] { return acknowledged() > 0; }, answer_timeout);
  // The receiver may acknowledge the kept packets one by one.
  for (std::int32_t so_far = 0; so_far != acknowledged();) {
    so_far = acknowledged();
    rig.await([&] { return link.first_unacknowledged() == link.next_psn(); },
              2 * ReceiverLink::idle_time);
  }
  if (is_filled) {
    kept.packets = std::min(packets, static_cast<std::uint32_t>(acknowledged() - 1));
    kept.evidence.push_back(evidence_of(link.trace().all(Direction::received).back()));
  }
  link.recover_losses();
  return is_filled ? std::optional(kept) : std::nullopt;
}

}  // namespace

std::uint32_t most_packets_past_gap() {
  const Count largest = std::get<Count>(trait::receiver_reorder_window.range.high);
  return static_cast<std::uint32_t>(largest.number) + 1;
}

GapTrial open_gap(ReceiverLink& link, std::uint32_t packets) {
  const Psn missing = send_past_gap(link, packets);
  const auto is_its_nak = [&](const Packet& packet) {
    return packet.is_sequence_nak() && packet.psn == missing;
  };
  return {link.trace().all(Direction::sent).front(),
          link.trace().await(Direction::received, is_its_nak, answer_timeout)};
}

// A packet that is lost on the way looks like one that the receiver did not keep. So a shortfall is
// believed only when the highest count has been repeated.
KeptPackets count_kept(ReceiverLink& link, std::uint32_t packets) {
  constexpr int max_trials = 6;
  const int needed = link.rig().capabilities().direct_cable ? 2 : 3;
  KeptPackets most;
  int times_seen = 0;
  for (int trial = 0; trial < max_trials; ++trial) {
    const std::optional<KeptPackets> kept = fill_gap(link, packets);
    if (!kept || kept->packets < most.packets) continue;
    times_seen = kept->packets == most.packets ? times_seen + 1 : 1;
    most = *kept;
    if (most.packets == packets || times_seen == needed) return most;
  }
  throw Unmeasurable(
      fmt::format("of {} packets past a gap, a different number was acknowledged each time",
                  packets),
      if_device_is_cause(link.rig(), Absence::unknown_behaviour));
}

LossAnswers answers_to_loss(ReceiverLink& link) {
  constexpr int needed_naks = 3;
  constexpr std::uint32_t growth = 8;
  LossAnswers answers;
  std::uint32_t packets = 1;
  for (int naks = 0; naks < needed_naks && !answers.cnp;) {
    const GapTrial gap = open_gap(link, packets);
    answers.cnp = link.trace().await(Direction::received, &Packet::is_cnp, answer_timeout);
    answers.evidence = {evidence_of(gap.first_past_gap)};
    for (const std::optional<TracedPacket>& answer : {gap.nak, answers.cnp}) {
      if (answer) answers.evidence.push_back(evidence_of(*answer));
    }
    link.recover_losses();
    if (gap.nak) {
      answers.saw_nak = true;
      ++naks;
    } else if (packets < most_packets_past_gap()) {
      packets = std::min(packets * growth + 1, most_packets_past_gap());
    } else {
      break;
    }
  }
  return answers;
}

}  // namespace rocelab
