#include "testbed/workload.hpp"

namespace rocelab {
namespace {

/// Returns the pace of the requests. A READ's pace applies to its responses, so READ requests are
/// spaced by the time that all the responses to one request take.
Pace request_pace(const Workload& workload) {
  if (workload.verb != Verb::read || std::holds_alternative<LineRate>(workload.pace))
    return workload.pace;
  // The pace decides the gaps, so the line rate only has to be too high to limit them.
  const TrainShape responses = workload.payload_shape(gbps(800));
  // Add up the gaps after the first response, the middle ones (which are all alike) and the last.
  const std::uint32_t last = responses.packets_per_message() - 1;
  FineTime gap = responses.gap_after(/*position=*/0);
  if (last > 0) gap += responses.gap_after(/*position=*/1) * (last - 1) + responses.gap_after(last);
  // The limit of ten days keeps the gap within the range of a Duration.
  return from_fine(std::min(gap, to_fine(240h)));
}

}  // namespace

TrainShape Workload::payload_shape(Rate line_rate) const {
  // Only the IP version affects the size of a frame, so an all-zero address will do.
  const std::array<std::uint8_t, 16> unspecified{};
  const IpAddress source(Octets(unspecified).first(ip == IpVersion::v4 ? 4 : 16));
  return {{.verb = verb == Verb::read ? Verb::read_response : verb,
           .message_size = message_size,
           .pace = pace},
          {.route = {.vlan = vlan, .source = source}, .service = service, .mtu = mtu},
          line_rate};
}

QpKey tester_key(Qpn qp, std::size_t index, const Workload& workload, const IpAddress& ip,
                 Mac mac) {
  return {.qp = qp,
          .first_psn = workload.first_psn.value_or(Psn(0)),
          .rkey = static_cast<std::uint32_t>(0x1000 + index),
          .address = std::uint64_t{index + 1} << 32,
          .ip = ip,
          .reads = needs_response(workload.verb) ? workload.depth.value_or(1) : 1,
          .mac = mac};
}

Connection connection_to(const QpKey& peer, const QpKey& own, const Workload& workload) {
  // The UDP source port only provides entropy for ECMP. It must stay the same for a QP.
  const auto entropy = static_cast<std::uint16_t>(0xc000 | Port::index_of(own.qp));
  return {.route = {.source_mac = own.mac,
                    .destination_mac = peer.mac,
                    .vlan = workload.vlan,
                    .source = own.ip,
                    .destination = peer.ip,
                    .udp_source_port = entropy},
          .peer_qp = peer.qp,
          .service = workload.service,
          .traffic_class = workload.traffic_class,
          .mtu = workload.mtu,
          .expected_psn = peer.first_psn};
}

Train train_of(const Workload& workload, const QpKey& own, const QpKey& peer, Time start) {
  return {.connection = own.qp,
          .verb = workload.verb,
          .first_psn = own.first_psn,
          .messages = workload.messages,
          .message_size = workload.message_size,
          .address = peer.address + workload.offset.count,
          .rkey = workload.rkey.value_or(peer.rkey),
          .immediate = number_of(own.qp),
          .swap_or_add = 1,
          .qkey = Workload::qkey,
          .start = start,
          .pace = request_pace(workload)};
}

}  // namespace rocelab
