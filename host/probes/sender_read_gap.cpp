#include <fmt/core.h>

#include "connect/session.hpp"
#include "probes/experiments.hpp"
#include "probes/samples.hpp"

namespace rocelab {
namespace {

constexpr std::uint32_t losses = 16;
constexpr std::uint32_t packets_per_read = 4;
// The READ behind a harmed one is asked for twice, so losses keep clear of each other.
constexpr std::uint32_t reads_per_loss = 4;
// Twice the slowest reaction in the trait's range.
constexpr Duration gap_patience = 200ms;

/// The sender has not asked again for a lost response within `gap_patience`.
struct NoNewRequest : std::exception {
  explicit NoNewRequest(Evidence response) : past_gap(std::move(response)) {}
  Evidence past_gap;
};

/// The engine serves the sender's READs, two at a time, and loses a middle response of some.
std::vector<Sample> lose_responses(Rig& sender) {
  Port& port = sender.port(0);
  const Session session(sender, {.role = Role::sender,
                                 .verb = Verb::read,
                                 .messages = std::uint64_t{losses + 1} * reads_per_loss,
                                 .message_size = {std::uint64_t{packets_per_read} * 256},
                                 .depth = 2,
                                 .mtu = 256,
                                 .timeout_code = no_timeout_code});
  const Session::Qp& qp = session.qps().front();
  const auto harmed = [&](std::uint64_t loss) {
    return qp.first_psn + (loss * reads_per_loss + 2) * packets_per_read;
  };
  Connection serving = port.connection(qp.local);
  serving.serve_reads = true;
  port.connect(qp.local, serving);
  port.clear_rules();
  for (std::uint32_t loss = 0; loss < losses; ++loss)
    port.add_rule({.kind = PacketKind::response, .qp = qp.local, .psn = harmed(loss) + 1});
  sender.loop().run_until(port.earliest(0));

  Trace trace(sender, 0);
  sender.forget_lag();
  session.job().go(Time());
  std::vector<Sample> samples;
  for (std::uint32_t loss = 0; loss < losses; ++loss) {
    const Psn first = harmed(loss);
    const std::optional<Seen> past_gap = trace.await(
        Direction::sent, [&](const Packet& packet) { return packet.psn == first + 2; },
        gap_patience);
    if (!past_gap) throw Wedged(session.job().failure().value_or("the sender stopped its READs"));
    // Whether it resumes at the gap or starts the READ again, this is its second request there.
    int requests = 0;
    const auto asks_again = [&](const Packet& packet) {
      return (packet.psn == first || packet.psn == first + 1) && ++requests >= 2;
    };
    const std::optional<Seen> request = trace.await(Direction::received, asks_again, gap_patience);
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
  constexpr Trait trait = Trait::sender_read_gap_reaction;
  try {
    return {
        {trait, sample_until_tight([&] { return lose_responses(sender); }, sender.tolerance())}};
  } catch (const NoNewRequest& silence) {
    return {{trait, Measurement::at_least(gap_patience, {silence.past_gap})}};
  }
}

}  // namespace rocelab
