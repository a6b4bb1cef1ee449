#include "sim/splice.hpp"

namespace rocelab::sim {
namespace {

Subscription join(Port& ingress, Port& egress) {
  ingress.forward_to(egress, {.latency = {}});
  return ingress.listen([&egress](const Record& record) {
    if (record.received() && !record.bytes.empty() && is_mac_control(record.bytes))
      egress.send(record.bytes, record.first_bit);
  });
}

}  // namespace

Splice::Splice(Cable::End& upstream, Cable::End& downstream)
    : upstream_link_(upstream, CableLink::Handover::first_bit),
      downstream_link_(downstream, CableLink::Handover::first_bit),
      upstream_(upstream.world(), upstream_link_, {.rate = upstream.rate(), .bounded = false}),
      downstream_(upstream.world(), downstream_link_, {.rate = upstream.rate(), .bounded = false}),
      pauses_{join(upstream_, downstream_), join(downstream_, upstream_)} {}

}  // namespace rocelab::sim
