#include <algorithm>

#include "common/quantiles.hpp"
#include "mechanisms/send_window/probe/experiments.hpp"
#include "mechanisms/send_window/traits.hpp"
#include "probing/trace.hpp"
#include "testbed/session.hpp"

namespace rocelab {
namespace {

// The message holds two of the longest intervals that a sender can have, and a few packets more.
constexpr std::uint64_t wanted_packets = 8200;
constexpr std::size_t enough_requests = 12;

/// Lets the sender send one message of this many packets, and returns its packets that have AckReq
/// set. The message's last packet is left out, since it always has.
std::vector<TracedPacket> watch_ack_requests(Rig& sender, std::uint64_t packets,
                                             std::uint32_t mtu) {
  const Session session(sender, {.role = Role::sender,
                                 .message_size = {packets * mtu},
                                 .depth = 1,
                                 .mtu = mtu,
                                 .timeout_code = no_timeout_code});
  const Session::Qp& qp = session.qps().front();
  Port& port = sender.port(0);
  Connection connection = port.connection(qp.local);
  connection.acknowledge = connection.nak_gaps = true;
  port.connect(qp.local, connection);
  const Trace trace(sender, 0);
  sender.loop().run_until(port.earliest(/*commands=*/0));
  session.job().go(Time());

  const std::vector<TracedPacket>& received = trace.all(Direction::received);
  std::vector<TracedPacket> requests;
  // A retransmission may set AckReq where the original did not, so only new packets count.
  std::uint64_t new_packets = 0;
  for (std::size_t next = 0; new_packets + 1 < packets && requests.size() < enough_requests;
       ++next) {
    const auto has_arrived = [&] { return next < received.size(); };
    // A sender may fill its window without asking for an ACK, and then needs one to go on.
    if (!sender.await(has_arrived, 100us) && new_packets > 0)
      session.acknowledge(qp, qp.first_psn + (new_packets - 1), port.earliest(/*commands=*/1));
    if (!sender.await(has_arrived, answer_timeout))
      throw Wedged(session.job().failure().value_or("the sender stopped within a message"));
    if (received[next].packet.psn != qp.first_psn + new_packets) continue;
    ++new_packets;
    if (received[next].packet.ack_request) requests.push_back(received[next]);
  }
  return requests;
}

}  // namespace

Fingerprint measure_ack_request_interval(Rig& sender) {
  constexpr Trait trait = trait::sender_ack_request_interval;
  const std::uint32_t mtu = sender.capabilities().mtu(256);
  const std::uint64_t packets =
      std::min(wanted_packets, sender.capabilities().largest_message.count / mtu);
  const std::vector<TracedPacket> requests = watch_ack_requests(sender, packets, mtu);
  if (requests.size() < 2) {
    // Any interval up to half of the message would have shown twice.
    const Count longest_seen{static_cast<std::int64_t>((packets - 1) / 2)};
    return {{trait, requests.empty() && packets == wanted_packets
                        ? Measurement::exactly(Beyond{})
                        : Measurement::at_least(longest_seen)}};
  }
  std::vector<Count> intervals;
  for (std::size_t index = 1; index < requests.size(); ++index)
    intervals.push_back({requests[index].packet.psn.distance_from(requests[index - 1].packet.psn)});
  const auto [shortest, longest] = std::ranges::minmax(intervals);
  return {{trait,
           {.value = median(intervals),
            .interval = {shortest, longest},
            .evidence = {evidence_of(requests[0]), evidence_of(requests[1])}}}};
}

}  // namespace rocelab
