#include <algorithm>

#include <fmt/core.h>

#include "mechanisms/loss_recovery/probe/experiments.hpp"
#include "mechanisms/loss_recovery/traits.hpp"
#include "probing/samples.hpp"
#include "testbed/session.hpp"

namespace rocelab {
namespace {

constexpr std::uint32_t message_count = 24;
constexpr std::uint32_t packets_per_message = 4;
// The index of the dropped packet in each message. It is the last but one, so that the NAK reaches
// a sender that has nothing left to send.
constexpr std::uint32_t lost_index = packets_per_message - 2;

/// The sender's response to one NAK.
struct Reaction {
  /// The index, within its message, of the first retransmitted packet.
  std::int32_t resumed_at;
  Sample delay;
};

/// Returns the reaction to the NAK in the message that starts at PSN `first`. Returns nothing if
/// the sender retransmitted before the NAK was sent, as it would after a timeout.
std::optional<Reaction> reaction_in(const Trace& trace, Psn first, Rig& sender) {
  const std::vector<TracedPacket> naks = trace.matching(Direction::sent, [&](const Packet& packet) {
    return packet.is_sequence_nak() && packet.psn == first + lost_index;
  });
  const std::vector packets = trace.matching(Direction::received, [&](const Packet& packet) {
    const std::int32_t index = packet.psn.distance_from(first);
    return packet.is_data() && index >= 0 && index < std::int32_t{packets_per_message};
  });
  if (naks.empty() || packets.size() <= packets_per_message) return {};
  const TracedPacket& resent = packets[packets_per_message];
  if (resent.first_bit < naks.front().last_bit) return {};
  return Reaction{resent.packet.psn.distance_from(first),
                  delay_between(naks.front(), resent, sender)};
}

/// Explains why the message that starts at PSN `first` was never completed.
Unmeasurable why_incomplete(const Trace& trace, Psn first, const Job& job) {
  const std::vector packets = trace.matching(Direction::received, [&](const Packet& packet) {
    return packet.psn.distance_from(first) >= 0;
  });
  if (packets.size() <= packets_per_message) {
    return Unmeasurable(
        job.failure().value_or(
            packets.empty() ? "the sender sent nothing"
                            : fmt::format("the sender retransmitted nothing within {} of a NAK",
                                          to_text(answer_timeout))),
        Absence::wedged);
  }
  Curve curve{"time_ns", "packet"};
  for (const TracedPacket& traced : packets) {
    curve.points.push_back(
        {static_cast<double>((traced.first_bit - packets.front().first_bit) / 1ns),
         static_cast<double>(traced.packet.psn.distance_from(first))});
  }
  const bool selective = std::ranges::all_of(
      std::span(packets).subspan(packets_per_message),
      [&](const TracedPacket& traced) { return traced.packet.psn == first + lost_index; });
  return Unmeasurable(selective ? "the sender retransmits only the lost packet: selective repeat"
                                : "the retransmissions after a NAK do not complete the message",
                      Absence::unknown_behaviour, std::move(curve));
}

/// Has the sender send one message at a time, and drops one packet of each. The engine's reflexes
/// do the dropping and send the NAKs, so the speed of the tester's host does not matter.
std::vector<Reaction> lose_packets(Rig& sender) {
  Port& port = sender.port(0);
  const Session session(sender, {.role = Role::sender,
                                 .messages = message_count,
                                 .message_size = {std::uint64_t{packets_per_message} * 256},
                                 .depth = 1,
                                 .mtu = 256,
                                 .timeout_code = no_timeout_code});
  const Session::Qp& qp = session.qps().front();
  const auto start_psn = [&](std::uint64_t message) {
    return qp.first_psn + message * packets_per_message;
  };

  Connection connection = port.connection(qp.local);
  connection.acknowledge = connection.nak_gaps = true;
  port.connect(qp.local, connection);
  port.clear_rules();
  for (std::uint32_t message = 0; message < message_count; ++message) {
    // A rule's default action is to drop.
    port.add_rule({.path = Path::received, .qp = qp.local, .psn = start_psn(message) + lost_index});
  }
  sender.loop().run_until(port.earliest(/*commands=*/0));

  Trace trace(sender, 0);
  session.job().go(Time());
  std::vector<Reaction> reactions;
  for (std::uint32_t message = 0; message < message_count; ++message) {
    sender.forget_lag();
    const Psn last = start_psn(message + 1) - 1;
    const auto completes = [&](const Packet& packet) {
      return packet.is_ack() && packet.psn == last;
    };
    if (!trace.await(Direction::sent, completes, answer_timeout)) {
      throw why_incomplete(trace, start_psn(message), session.job());
    }
    if (auto reaction = reaction_in(trace, start_psn(message), sender))
      reactions.push_back(std::move(*reaction));
  }
  session.job().finish();
  return reactions;
}

}  // namespace

/// NAKs a packet in each of many messages. The first retransmitted PSN tells go-back-N from
/// go-back-0, and its time gives the NAK reaction.
Fingerprint measure_loss_recovery(Rig& sender) {
  std::optional<std::int32_t> resumed_at;
  const Measurement reaction = sample_until_tight(
      [&] {
        // A stray timeout can restart a message, so only two thirds of the messages have to agree.
        std::vector<Reaction> reactions = lose_packets(sender);
        std::ranges::stable_sort(reactions, {}, &Reaction::resumed_at);
        if (!resumed_at && !reactions.empty())
          resumed_at = reactions[reactions.size() / 2].resumed_at;
        std::vector<Sample> samples;
        for (Reaction& candidate : reactions) {
          if (candidate.resumed_at == resumed_at) samples.push_back(std::move(candidate.delay));
        }
        if (3 * samples.size() < std::size_t{2} * message_count) {
          throw Unmeasurable(
              "the sender's retransmissions are inconsistent; its timeout may be too short to tell "
              "from its response to a NAK");
        }
        return samples;
      },
      sender.tolerance());

  const auto recovers_by = [&](std::string_view name) {
    return Measurement::exactly(choice_named(trait::sender_recovery, name), reaction.evidence);
  };
  Measurement recovery = Measurement::failed("the sender used neither go-back-N nor go-back-0",
                                             Absence::unknown_behaviour);
  if (resumed_at == std::int32_t{lost_index}) recovery = recovers_by("go-back-n");
  if (resumed_at == 0) recovery = recovers_by("go-back-0");
  return {{trait::sender_recovery, recovery}, {trait::sender_nak_reaction, reaction}};
}

}  // namespace rocelab
