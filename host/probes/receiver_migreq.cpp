#include "probes/experiments.hpp"
#include "probes/receiver_strain.hpp"

namespace rocelab {
namespace {

/// The documented fault needs this many to start at once.
constexpr std::uint32_t qps_each = 16;

/// Each value of MigReq has QPs of its own, so that both start on fresh ones.
std::optional<Sample> volley(ReceiverLink& link, bool migreq0) {
  Volley packets(link);
  for (std::size_t index = 0; index < Volley::most_packets; ++index)
    packets.add(index % qps_each + (migreq0 ? qps_each : 0), 0, migreq0);
  return packets.fire();
}

Measurement measure_slowing(ReceiverLink& link) {
  const std::optional<Sample> usual = volley(link, false);
  if (!volley(link, true) && usual && !link.rig().network().in_place) {
    std::vector<Evidence> evidence = usual->evidence;
    for (const Seen& nak : link.trace().matching(Direction::received, &Packet::is_sequence_nak))
      evidence.push_back(evidence_of(nak));
    return Measurement::exactly(Flag{true}, evidence);
  }
  Measurement slows = lags_more(link, 10us, [&](bool migreq0) { return volley(link, migreq0); });
  if (slows.value == Value(Flag{false})) require_dense_volleys(link);
  return slows;
}

}  // namespace

/// Sends the same volleys with MigReq 0 and 1, and looks for a loss or a lag that only 0 brings.
Fingerprint measure_migreq0(Rig& receiver) {
  require_leave_to_strain(receiver);
  ReceiverLink link(receiver, {.qps = 2 * qps_each});
  const Measurement slows = measure_slowing(link);
  link.finish();
  return {{Trait::receiver_migreq0_slow_path, slows}};
}

}  // namespace rocelab
