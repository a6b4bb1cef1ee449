#include <algorithm>

#include <fmt/core.h>

#include "connect/session.hpp"
#include "probes/experiments.hpp"
#include "probes/samples.hpp"

namespace rocelab {
namespace {

constexpr std::uint32_t messages = 24;
constexpr std::uint32_t packets_per_message = 4;
// The last but one, so that the NAK meets a sender with nothing left to send.
constexpr std::uint32_t lost = packets_per_message - 2;

struct Reaction {
  /// The resent packet's place in its message.
  std::int32_t resumed_at;
  Sample delay;
};

/// What followed the NAK in the message that starts at `first`. Empty if the sender had resent
/// before the NAK could reach it, as after a timeout.
std::optional<Reaction> reaction_in(const Trace& trace, Psn first, Rig& sender) {
  const std::vector<Seen> naks = trace.matching(Direction::sent, [&](const Packet& packet) {
    return packet.is_sequence_nak() && packet.psn == first + lost;
  });
  const std::vector<Seen> packets = trace.matching(Direction::received, [&](const Packet& packet) {
    const std::int32_t place = packet.psn.distance_from(first);
    return packet.is_data() && place >= 0 && place < std::int32_t{packets_per_message};
  });
  if (naks.empty() || packets.size() <= packets_per_message) return {};
  const Seen& resent = packets[packets_per_message];
  if (resent.first_bit < naks.front().last_bit) return {};
  return Reaction{resent.packet.psn.distance_from(first),
                  delay_between(naks.front(), resent, sender)};
}

/// Of the message that starts at `first`.
Unmeasurable why_incomplete(const Trace& trace, Psn first, const Job& job) {
  const std::vector<Seen> packets = trace.matching(Direction::received, [&](const Packet& packet) {
    return packet.psn.distance_from(first) >= 0;
  });
  if (packets.size() <= packets_per_message) {
    return Unmeasurable(
        job.failure().value_or(packets.empty()
                                   ? "the sender sent nothing"
                                   : fmt::format("the sender resent nothing within {} of a NAK",
                                                 to_text(longest_answer))),
        Absence::wedged);
  }
  Curve curve{"time_ns", "packet"};
  for (const Seen& seen : packets) {
    curve.points.push_back({static_cast<double>((seen.first_bit - packets.front().first_bit) / 1ns),
                            static_cast<double>(seen.packet.psn.distance_from(first))});
  }
  const bool selective =
      std::ranges::all_of(std::span(packets).subspan(packets_per_message),
                          [&](const Seen& seen) { return seen.packet.psn == first + lost; });
  return Unmeasurable(selective ? "it resends the named packet alone, which is selective repeat"
                                : "what it resends after a NAK does not complete the message",
                      Absence::unknown_behaviour, std::move(curve));
}

/// The sender sends one message at a time, and each loses a packet. The engine's own reflexes drop
/// and answer, so a slow host changes nothing.
std::vector<Reaction> lose_packets(Rig& sender) {
  Port& port = sender.port(0);
  const Session session(sender, {.role = Role::sender,
                                 .messages = messages,
                                 .message_size = {std::uint64_t{packets_per_message} * 256},
                                 .depth = 1,
                                 .mtu = 256,
                                 .timeout_code = no_timeout_code});
  const Session::Qp& qp = session.qps().front();
  const auto first_of = [&](std::uint64_t message) {
    return qp.first_psn + message * packets_per_message;
  };

  Connection answering = port.connection(qp.local);
  answering.acknowledge = answering.nak_gaps = true;
  port.connect(qp.local, answering);
  port.clear_rules();
  for (std::uint32_t message = 0; message < messages; ++message) {
    port.add_rule({.path = Path::received, .qp = qp.local, .psn = first_of(message) + lost});
  }
  sender.loop().run_until(port.earliest(0));

  Trace trace(sender, 0);
  session.job().go(Time());
  std::vector<Reaction> reactions;
  for (std::uint32_t message = 0; message < messages; ++message) {
    sender.forget_lag();
    const Psn last = first_of(message + 1) - 1;
    const auto completes = [&](const Packet& packet) {
      return packet.is_ack() && packet.psn == last;
    };
    if (!trace.await(Direction::sent, completes, longest_answer)) {
      throw why_incomplete(trace, first_of(message), session.job());
    }
    if (auto reaction = reaction_in(trace, first_of(message), sender))
      reactions.push_back(std::move(*reaction));
  }
  session.job().finish();
  return reactions;
}

}  // namespace

Fingerprint measure_loss_recovery(Rig& sender) {
  std::optional<std::int32_t> resumed_at;
  const Measurement reaction = sample_until_tight(
      [&] {
        // A stray timeout can restart a message, so the answer is what two thirds of them do.
        std::vector<Reaction> reactions = lose_packets(sender);
        std::ranges::stable_sort(reactions, {}, &Reaction::resumed_at);
        if (!resumed_at && !reactions.empty())
          resumed_at = reactions[reactions.size() / 2].resumed_at;
        std::vector<Sample> samples;
        for (Reaction& one : reactions) {
          if (one.resumed_at == resumed_at) samples.push_back(std::move(one.delay));
        }
        if (3 * samples.size() < std::size_t{2} * messages) {
          throw Unmeasurable(
              "the sender's resends follow no one rule; its timeout may be too short to tell "
              "from its answer to a NAK");
        }
        return samples;
      },
      sender.tolerance());

  const auto recovers_by = [&](Recovery recovery) {
    return Measurement::exactly(Choice{static_cast<std::size_t>(recovery)}, reaction.evidence);
  };
  Measurement recovery = Measurement::failed(
      "it resumed at neither the named packet nor its message's first", Absence::unknown_behaviour);
  if (resumed_at == std::int32_t{lost}) recovery = recovers_by(Recovery::go_back_n);
  if (resumed_at == 0) recovery = recovers_by(Recovery::go_back_0);
  return {{Trait::sender_recovery, recovery}, {Trait::sender_nak_reaction, reaction}};
}

}  // namespace rocelab
