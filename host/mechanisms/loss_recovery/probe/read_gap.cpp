#include "mechanisms/loss_recovery/probe/experiments.hpp"
#include "mechanisms/loss_recovery/traits.hpp"
#include "probing/samples.hpp"
#include "testbed/session.hpp"

namespace rocelab {
namespace {

constexpr std::uint32_t loss_count = 16;
constexpr std::uint32_t packets_per_read = 4;
// The sender also repeats the READ that follows one with a loss, so losses are kept this far apart.
constexpr std::uint32_t reads_per_loss = 4;
// A timeout: twice the largest read_gap_reaction that a sender can have.
constexpr Duration gap_timeout = 200ms;

/// Thrown if the sender does not request a lost response again within `gap_timeout`.
struct NoNewRequest : std::exception {
  explicit NoNewRequest(Evidence response) : past_gap(std::move(response)) {}
  /// The response packet that followed the lost one.
  Evidence past_gap;
};

/// Serves the sender's READs, two at a time, and drops the second response packet of some. Returns
/// the times from the packet after each gap to the sender's repeated request.
std::vector<Sample> lose_responses(Rig& sender) {
  Port& port = sender.port(0);
  const Session session(sender, {.role = Role::sender,
                                 .verb = Verb::read,
                                 .messages = std::uint64_t{loss_count + 1} * reads_per_loss,
                                 .message_size = {std::uint64_t{packets_per_read} * 256},
                                 .depth = 2,
                                 .mtu = 256,
                                 .timeout_code = no_timeout_code});
  const Session::Qp& qp = session.qps().front();
  // The third READ of each group has the loss. This returns its first PSN.
  const auto lossy_read_psn = [&](std::uint64_t loss) {
    return qp.first_psn + (loss * reads_per_loss + 2) * packets_per_read;
  };
  Connection connection = port.connection(qp.local);
  connection.serve_reads = true;
  port.connect(qp.local, connection);
  port.clear_rules();
  for (std::uint32_t loss = 0; loss < loss_count; ++loss)
    port.add_rule({.kind = PacketKind::response, .qp = qp.local, .psn = lossy_read_psn(loss) + 1});
  sender.loop().run_until(port.earliest(/*commands=*/0));

  Trace trace(sender, 0);
  sender.forget_lag();
  session.job().go(Time());
  std::vector<Sample> samples;
  for (std::uint32_t loss = 0; loss < loss_count; ++loss) {
    const Psn first = lossy_read_psn(loss);
    const std::optional<TracedPacket> past_gap = trace.await(
        Direction::sent, [&](const Packet& packet) { return packet.psn == first + 2; },
        gap_timeout);
    if (!past_gap) throw Wedged(session.job().failure().value_or("the sender stopped its READs"));
    // The sender may resume at the gap or restart the READ. Either way, this is its second request
    // for one of these two PSNs.
    int requests = 0;
    const auto asks_again = [&](const Packet& packet) {
      return (packet.psn == first || packet.psn == first + 1) && ++requests >= 2;
    };
    const std::optional<TracedPacket> request =
        trace.await(Direction::received, asks_again, gap_timeout);
    if (!request) {
      if (const std::optional<std::string> failure = session.job().failure())
        throw Unmeasurable(*failure, Absence::unknown_behaviour);
      if (loss == 0) throw NoNewRequest(evidence_of(*past_gap));
      throw Unmeasurable("the sender asked again for only some of its lost responses",
                         Absence::unknown_behaviour);
    }
    samples.push_back(delay_between(*past_gap, *request, sender));
    sender.forget_lag();
  }
  return samples;
}

}  // namespace

Fingerprint measure_read_gap_reaction(Rig& sender) {
  constexpr Trait trait = trait::sender_read_gap_reaction;
  try {
    return {
        {trait, sample_until_tight([&] { return lose_responses(sender); }, sender.tolerance())}};
  } catch (const NoNewRequest& timeout) {
    return {{trait, Measurement::at_least(gap_timeout, {timeout.past_gap})}};
  }
}

}  // namespace rocelab
