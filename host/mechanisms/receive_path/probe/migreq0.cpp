#include "mechanisms/receive_path/probe/ack_latency.hpp"
#include "mechanisms/receive_path/probe/experiments.hpp"
#include "mechanisms/receive_path/traits.hpp"

namespace rocelab {
namespace {

/// The known fault appears only when this many QPs start at once.
constexpr std::uint32_t qps_per_burst = 16;

/// Sends one burst over 16 QPs. Each value of MigReq has its own QPs, so that both start on fresh
/// ones.
std::optional<Sample> burst_of(ReceiverLink& link, bool migreq0) {
  WriteBurst packets(link);
  for (std::size_t index = 0; index < WriteBurst::max_packets; ++index)
    packets.add(index % qps_per_burst + (migreq0 ? qps_per_burst : 0), 0, migreq0);
  return packets.send();
}

Measurement measure_slowing(ReceiverLink& link) {
  const std::optional<Sample> control = burst_of(link, false);
  // A loss that occurs only with MigReq 0 settles it, unless a switch may have caused the loss.
  if (!burst_of(link, true) && control && link.rig().capabilities().direct_cable) {
    std::vector<Evidence> evidence = control->evidence;
    for (const auto& nak : link.trace().matching(Direction::received, &Packet::is_sequence_nak))
      evidence.push_back(evidence_of(nak));
    return Measurement::exactly(Flag{true}, evidence);
  }
  Measurement slows =
      is_slower_than_control(link, 10us, [&](bool migreq0) { return burst_of(link, migreq0); });
  if (slows.value == Value(Flag{false})) require_fast_bursts(link);
  return slows;
}

}  // namespace

/// Sends the same bursts with the BTH's MigReq bit at 0 and at 1, and looks for a loss or a later
/// ACK that occurs only with 0.
Fingerprint measure_migreq0(Rig& receiver) {
  ReceiverLink link(receiver, {.qps = 2 * qps_per_burst});
  const Measurement slows = measure_slowing(link);
  link.finish();
  return {{trait::receiver_migreq0_slow_path, slows}};
}

}  // namespace rocelab
