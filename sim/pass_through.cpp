#include "sim/pass_through.hpp"

namespace rocelab::sim {
namespace {

/// Forwards one direction. A Port consumes pause frames, so those are passed on separately.
Subscription bridge(Port& ingress, Port& egress) {
  ingress.forward_to(egress, {.latency = {}});
  return ingress.listen([&egress](const Record& record) {
    if (record.received() && !record.bytes.empty() && is_mac_control(record.bytes))
      egress.send(record.bytes, record.last_bit);
  });
}

}  // namespace

PassThrough::PassThrough(Cable::End& upstream, Cable::End& downstream)
    : upstream_link_(upstream, CableLink::Handover::once_whole),
      downstream_link_(downstream, CableLink::Handover::once_whole),
      upstream_(upstream.world(), upstream_link_, {.rate = upstream.rate(), .bounded = false}),
      downstream_(upstream.world(), downstream_link_, {.rate = upstream.rate(), .bounded = false}),
      pause_relays_{bridge(upstream_, downstream_), bridge(downstream_, upstream_)} {}

}  // namespace rocelab::sim
