#include "wire/cm.hpp"

#include <algorithm>

#include "wire/frame.hpp"
#include "wire/mtu_code.hpp"

namespace rocelab {
namespace {

using Kind = CmMessage::Kind;

constexpr std::size_t mad_bytes = 256;
constexpr std::size_t mad_header_bytes = 24;
// A MAD's first four bytes: the base version, the CM's class and its version, and the Send method.
constexpr std::uint32_t cm_send_header = 0x01070203;
constexpr std::uint32_t management_qkey = 0x8001'0000;
/// The part of a service ID above its port number, for RDMA CM's port space RDMA_PS_TCP.
constexpr std::uint64_t tcp_port_space = 0x0106;

/// Calls `visit(field, offset, size)` for each whole-byte field of the message's body, which
/// follows the MAD header. `qp` and `psn` stand in, as plain integers, for the message's QP and
/// PSN.
template <typename Message, typename Number, typename Visit>
void for_each_field(Message& message, Number& qp, Number& psn, Visit visit) {
  visit(message.own_id, 0, 4);
  if (message.kind != Kind::request) visit(message.peer_id, 4, 4);
  switch (message.kind) {
    case Kind::request:
      visit(message.port, 14, 2);
      visit(message.guid, 16, 8);
      visit(qp, 32, 3);
      visit(message.reads, 35, 1);
      visit(message.reads, 39, 1);
      visit(psn, 44, 3);
      visit(message.traffic_class, 92, 1);
      break;
    case Kind::reply:
      visit(qp, 12, 3);
      visit(psn, 20, 3);
      visit(message.reads, 24, 1);
      visit(message.reads, 25, 1);
      visit(message.guid, 28, 8);
      break;
    case Kind::reject: visit(message.reason, 10, 2); break;
    case Kind::disconnect: visit(qp, 8, 3); break;
    default: break;
  }
}

/// Writes the fields of a REQ that `for_each_field` does not cover.
void complete_request(std::span<std::uint8_t> body, const Route& route, const CmMessage& request) {
  constexpr unsigned response_timeout = 20 << 3;  // 4.096 us * 2^20 = 4.3 s, in the top five bits
  constexpr unsigned retries = 7;
  constexpr unsigned cm_retries = 15;
  constexpr unsigned hop_limit = 64;
  put_big_endian(body.subspan(8, 6), tcp_port_space);
  body[43] = response_timeout;                  // the remote CM's timeout
  body[47] = response_timeout | retries;        // the local CM's timeout, and the retry count
  put_big_endian(body.subspan(48, 2), 0xffff);  // the default partition
  // The path MTU, and the RNR retry count.
  body[50] = static_cast<std::uint8_t>((code_of_mtu(request.mtu) << 4) | retries);
  body[51] = cm_retries << 4;
  put_big_endian(body.subspan(52, 4), 0xffff'ffff);  // RoCE has no LIDs
  std::ranges::copy(route.source.gid(), &body[56]);
  std::ranges::copy(route.destination.gid(), &body[72]);
  body[93] = hop_limit;
  body[95] = static_cast<std::uint8_t>(request.timeout_code << 3);

  // The private data holds RDMA CM's own header: the IP version, the source port and the addresses.
  body[141] = route.source.version() == IpVersion::v4 ? 0x40 : 0x60;
  put_big_endian(body.subspan(142, 2), route.udp_source_port);
  std::ranges::copy_backward(route.source.octets(), &body[160]);
  std::ranges::copy_backward(route.destination.octets(), &body[176]);
}

}  // namespace

Frame build_cm(const Route& route, std::uint8_t traffic_class, const CmMessage& message) {
  Frame mad;
  append_big_endian(mad, std::uint64_t{cm_send_header} << 32, 8);
  append_big_endian(mad, message.transaction, 8);
  append_big_endian(mad, static_cast<std::uint8_t>(message.kind), 2);
  mad.resize(mad_bytes);

  const std::span<std::uint8_t> body = std::span(mad).subspan(mad_header_bytes);
  const std::uint32_t qp = number_of(message.qp);
  const std::uint32_t psn = message.starting_psn.value();
  for_each_field(message, qp, psn, [&](std::uint64_t value, std::size_t at, std::size_t size) {
    put_big_endian(body.subspan(at, size), value);
  });
  if (message.kind == Kind::request) complete_request(body, route, message);
  if (message.kind == Kind::reply) {
    constexpr std::uint8_t unlimited_rnr_retries = 7 << 5;
    body[27] = unlimited_rnr_retries;
  }
  return build_frame(route,
                     {.opcode = Opcode::datagram,
                      .destination_qp = management_qp,
                      .traffic_class = traffic_class,
                      .deth = {management_qkey, number_of(management_qp)},
                      .payload_bytes = mad_bytes},
                     mad);
}

std::optional<CmMessage> parse_cm_payload(Octets mad) {
  if (mad.size() != mad_bytes) return {};
  const auto kind = static_cast<Kind>(mad[17]);
  // The attribute IDs from REJ to DREP are consecutive. 0x11, the MRA, is not supported.
  if (big_endian(mad.first(4)) != cm_send_header || mad[16] != 0 ||
      (kind != Kind::request && (kind < Kind::reject || kind > Kind::disconnected))) {
    return {};
  }
  const Octets body = mad.subspan(mad_header_bytes);
  CmMessage message{.kind = kind, .transaction = big_endian(mad.subspan(8, 8))};
  std::uint32_t qp = 0;
  std::uint32_t psn = 0;
  for_each_field(message, qp, psn,
                 [&]<typename Number>(Number& value, std::size_t at, std::size_t size) {
                   value = static_cast<Number>(big_endian(body.subspan(at, size)));
                 });
  message.qp = Qpn{qp};
  message.starting_psn = Psn(psn);
  if (kind == Kind::request) {
    message.mtu = mtu_of_code(body[50] >> 4);
    message.timeout_code = body[95] >> 3;
    if (big_endian(body.subspan(8, 6)) != tcp_port_space || !is_mtu(message.mtu)) return {};
  }
  return message;
}

std::optional<ParsedCm> parse_cm(Octets frame) {
  const std::optional<ParsedFrame> parsed = parse_frame(frame);
  if (!parsed || !parsed->icrc_ok || !parsed->packet.is_management()) return {};
  const std::optional<CmMessage> message = parse_cm_payload(payload_of(frame, *parsed));
  if (!message) return {};
  return ParsedCm{parsed->route, *message};
}

}  // namespace rocelab
