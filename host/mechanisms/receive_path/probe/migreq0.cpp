#include "mechanisms/receive_path/probe/ack_latency.hpp"
#include "mechanisms/receive_path/probe/experiments.hpp"
#include "mechanisms/receive_path/traits.hpp"

namespace rocelab {
namespace {

/// The fault may appear only when many QPs start at once. The known case needs 16.
constexpr std::uint32_t most_qps_per_burst = 64;

struct BurstShape {
  std::uint32_t qps = 0;
  /// Each value of MigReq has its own QPs if the receiver has enough, so that both start fresh.
  std::uint32_t first_migreq0_qp = 0;
  std::size_t packets = WriteBurst::max_packets;
};

std::optional<Sample> burst_of(ReceiverLink& link, BurstShape shape, bool migreq0) {
  WriteBurst packets(link);
  for (std::size_t index = 0; index < shape.packets; ++index)
    packets.add_empty(index % shape.qps + (migreq0 ? shape.first_migreq0_qp : 0), migreq0);
  return packets.send();
}

Measurement measure_slowing(ReceiverLink& link, BurstShape shape) {
  std::optional<Sample> control = burst_of(link, shape, false);
  while (!control && link.rig().capabilities().direct_cable &&
         shape.packets > WriteBurst::min_packets) {
    shape.packets /= 2;
    control = burst_of(link, shape, false);
  }
  // A loss that occurs only with MigReq 0 settles it, unless a switch may have caused the loss.
  if (!burst_of(link, shape, true) && control && link.rig().capabilities().direct_cable) {
    std::vector<Evidence> evidence = control->evidence;
    const auto naks = link.trace().matching(Direction::received, &Packet::is_sequence_nak);
    if (!naks.empty()) evidence.push_back(evidence_of(naks.front()));
    return Measurement::exactly(Flag{true}, evidence);
  }
  Measurement slows =
      is_slower_than_control(link, [&](bool migreq0) { return burst_of(link, shape, migreq0); });
  if (slows.value == Value(Flag{false})) require_fast_bursts(link);
  return slows;
}

}  // namespace

/// Sends the same bursts with the BTH's MigReq bit at 0 and at 1, and looks for a loss or a later
/// ACK that occurs only with 0.
Fingerprint measure_migreq0(Rig& receiver) {
  const std::uint32_t available = receiver.capabilities().qps;
  const std::uint32_t count = std::min(available, most_qps_per_burst);
  const BurstShape shape{count, available >= 2 * count ? count : 0};
  ReceiverLink link(receiver, {.qps = shape.first_migreq0_qp + shape.qps});
  // A receiver that answers nothing at all is wedged.
  link.recover_losses();
  require_empty_writes(link);
  const Measurement slows = measure_slowing(link, shape);
  link.finish();
  return {{trait::receiver_migreq0_slow_path, slows}};
}

}  // namespace rocelab
