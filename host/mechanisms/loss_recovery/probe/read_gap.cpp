#include "common/error.hpp"
#include "mechanisms/loss_recovery/probe/experiments.hpp"
#include "mechanisms/loss_recovery/probe/reaction.hpp"
#include "mechanisms/loss_recovery/traits.hpp"
#include "testbed/session.hpp"

namespace rocelab {
namespace {

constexpr std::uint32_t packets_per_read = 4;
// The sender also repeats the READ that follows one with a loss, so losses are kept this far apart.
constexpr std::uint32_t reads_per_loss = 4;
// A loss that is hidden takes every later response with it: the rest of its READ, and the next.
constexpr std::uint32_t hidden_loss_packets = 2 * packets_per_read - 1;
// Twice the largest read_gap_reaction that a sender can have.
constexpr Duration gap_timeout = 200ms;

/// Starts READs with two in flight, since Soft-RoCE notices a gap only at a later READ's response.
/// A sender that declines that gets one.
std::unique_ptr<Session> start_reads(Rig& sender, std::uint32_t losses) {
  const std::uint32_t mtu = sender.capabilities().mtu(256);
  Workload workload{.role = Role::sender,
                    .verb = Verb::read,
                    .messages = std::uint64_t{losses + 1} * reads_per_loss,
                    .message_size = {std::uint64_t{packets_per_read} * mtu},
                    .depth = 2,
                    .mtu = mtu,
                    .timeout_code = no_timeout_code};
  try {
    return std::make_unique<Session>(sender, workload);
  } catch (const Unreachable&) {
    workload.depth = 1;
    return std::make_unique<Session>(sender, workload);
  }
}

/// Serves the sender's READs, and drops `dropped` responses in a row, from the second packet of a
/// READ. Each delay runs from the response after that packet to the sender's repeated request.
///
/// A sender may slow down after each loss, so a QP has only one, except on a real host, which is
/// slow to launch a workload.
RetransmissionDelays lose_responses(Rig& sender, std::uint32_t dropped, Duration wait) {
  Port& port = sender.port(0);
  const std::uint32_t losses = sender.capabilities().software_driven
                                   ? std::min(16U, std::uint32_t{Port::max_rules} / dropped)
                                   : 1;
  const std::unique_ptr<Session> session = start_reads(sender, losses);
  const Session::Qp& qp = session->qps().front();
  // The third READ of each group has the loss.
  const auto lost_psn = [&](std::uint64_t loss) {
    return qp.first_psn + ((loss * reads_per_loss + 2) * packets_per_read + 1);
  };
  Connection connection = port.connection(qp.local);
  connection.serve_reads = true;
  port.connect(qp.local, connection);
  port.clear_rules();
  for (std::uint32_t loss = 0; loss < losses; ++loss) {
    // A rule's default action is to drop.
    for (std::uint32_t packet = 0; packet < dropped; ++packet)
      port.add_rule({.kind = PacketKind::response, .qp = qp.local, .psn = lost_psn(loss) + packet});
  }
  sender.loop().run_until(port.earliest(/*commands=*/0));

  Trace trace(sender, 0);
  sender.forget_lag();
  session->job().go(Time());
  RetransmissionDelays delays;
  for (std::uint32_t loss = 0; loss < losses; ++loss) {
    const Psn lost = lost_psn(loss);
    const std::optional<TracedPacket> past_gap = trace.await(
        Direction::sent, [&](const Packet& packet) { return packet.psn == lost + 1; }, gap_timeout);
    if (!past_gap) throw Wedged(session->job().failure().value_or("the sender stopped its READs"));
    // The sender may resume at the gap, restart the READ, or ask for the one packet. Either way,
    // this is its second request that covers the lost PSN.
    int requests = 0;
    const auto asks_again = [&](const Packet& packet) {
      const std::int32_t offset = lost.distance_from(packet.psn);
      return packet.opcode == Opcode::read_request && offset >= 0 &&
             std::cmp_less(offset, psns_of(packet, connection.mtu)) && ++requests >= 2;
    };
    const std::optional<TracedPacket> request = trace.await(Direction::received, asks_again, wait);
    if (!request) {
      if (const std::optional<std::string> failure = session->job().failure();
          failure && dropped == 1)
        throw Unmeasurable(*failure, Absence::unknown_behaviour);
      delays.emplace_back();
      break;
    }
    if (request->first_bit > past_gap->first_bit)
      delays.emplace_back(delay_between(*past_gap, *request, sender));
    sender.forget_lag();
  }
  return delays;
}

}  // namespace

Fingerprint measure_read_gap_reaction(Rig& sender) {
  const ReactionTrials trials{
      .loss = [&] { return lose_responses(sender, /*dropped=*/1, gap_timeout); },
      .control = [&](Duration wait) { return lose_responses(sender, hidden_loss_packets, wait); },
      .stimulus = "a READ response that is out of order",
      .wait = gap_timeout};
  return {{trait::sender_read_gap_reaction, time_reaction(sender, trials)}};
}

}  // namespace rocelab
