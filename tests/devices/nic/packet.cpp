#include "packet.hpp"

#include <cstring>

#include <isa-l/crc.h>

namespace independent_nic {
namespace {

constexpr std::size_t shortest_frame = 60;
constexpr std::size_t udp_bytes = 8;
constexpr std::size_t bth_bytes = 12;
constexpr std::size_t icrc_bytes = 4;
constexpr std::uint64_t ethertype_vlan = 0x8100;
constexpr std::uint64_t ethertype_ipv4 = 0x0800;
constexpr std::uint64_t ethertype_ipv6 = 0x86dd;
constexpr std::uint64_t ethertype_mac_control = 0x8808;
constexpr std::uint64_t pfc_opcode = 0x0101;
constexpr std::uint64_t pause_all_opcode = 0x0001;
constexpr std::uint64_t roce_port = 4791;
constexpr std::uint8_t protocol_udp = 17;

template <std::size_t Bytes>
std::uint64_t get(const std::uint8_t* at) {
  std::uint64_t value = 0;
  for (std::size_t i = 0; i < Bytes; ++i) value = value << 8 | at[i];
  return value;
}

template <std::size_t Bytes>
std::uint32_t get32(const std::uint8_t* at) {
  return static_cast<std::uint32_t>(get<Bytes>(at));
}

template <std::size_t Bytes>
void put(std::uint8_t* at, std::uint64_t value) {
  for (std::size_t i = 0; i < Bytes; ++i)
    at[i] = static_cast<std::uint8_t>(value >> (8 * (Bytes - 1 - i)));
}

std::size_t ip_header_bytes(bool is_ipv6) { return is_ipv6 ? 40 : 20; }

/// The ICRC of the `bytes` from the IP header on, in the order in which it is sent.
std::array<std::uint8_t, icrc_bytes> icrc(const std::uint8_t* ip, std::size_t bytes, bool is_ipv6) {
  constexpr std::size_t prefix = 8;
  const std::size_t udp = ip_header_bytes(is_ipv6);
  const std::size_t headers = udp + udp_bytes + bth_bytes;
  std::array<std::uint8_t, prefix + 60> start{};
  std::uint8_t* masked = start.data() + prefix;
  std::memset(start.data(), 0xff, prefix);
  std::memcpy(masked, ip, headers);
  // The fields that a switch may change count as all ones.
  if (is_ipv6) {
    masked[0] |= 0x0f;
    masked[1] = masked[2] = masked[3] = masked[7] = 0xff;
  } else {
    masked[1] = masked[8] = masked[10] = masked[11] = 0xff;
  }
  masked[udp + 6] = masked[udp + 7] = masked[udp + udp_bytes + 4] = 0xff;
  const std::uint32_t crc = crc32_gzip_refl(crc32_gzip_refl(0, start.data(), prefix + headers),
                                            ip + headers, bytes - headers);
  return {static_cast<std::uint8_t>(crc), static_cast<std::uint8_t>(crc >> 8),
          static_cast<std::uint8_t>(crc >> 16), static_cast<std::uint8_t>(crc >> 24)};
}

void put_ipv4(const Qp& qp, std::uint8_t traffic_class, std::size_t udp_length, std::uint8_t* ip) {
  ip[0] = 0x45;
  ip[1] = traffic_class;
  put<2>(ip + 2, 20 + udp_length);
  put<4>(ip + 4, 0x4000);  // The ID is 0, and "don't fragment" is set.
  ip[8] = 64;
  ip[9] = protocol_udp;
  put<2>(ip + 10, 0);
  std::memcpy(ip + 12, qp.own.ip.data() + 12, 4);
  std::memcpy(ip + 16, qp.peer.ip.data() + 12, 4);
  std::uint64_t sum = 0;
  for (std::size_t i = 0; i < 20; i += 2) sum += get<2>(ip + i);
  while (sum > 0xffff) sum = (sum & 0xffff) + (sum >> 16);
  put<2>(ip + 10, ~sum);
}

void put_ipv6(const Qp& qp, std::uint8_t traffic_class, std::size_t udp_length, std::uint8_t* ip) {
  put<4>(ip, 0x60000000 | std::uint64_t{traffic_class} << 20);
  put<2>(ip + 4, udp_length);
  ip[6] = protocol_udp;
  ip[7] = 64;
  std::memcpy(ip + 8, qp.own.ip.data(), 16);
  std::memcpy(ip + 24, qp.peer.ip.data(), 16);
}

/// Writes the Ethernet header, and returns where the IP header starts.
std::uint8_t* put_ethernet(const Qp& qp, std::uint8_t traffic_class, std::uint8_t* frame) {
  put<6>(frame, qp.peer.mac);
  put<6>(frame + 6, qp.own.mac);
  std::uint8_t* type = frame + 12;
  if (qp.vlan >= 0) {
    put<2>(type, ethertype_vlan);
    put<2>(type + 2, priority_of(traffic_class) << 13 | static_cast<std::size_t>(qp.vlan));
    type += 4;
  }
  put<2>(type, qp.is_ipv6 ? ethertype_ipv6 : ethertype_ipv4);
  return type + 2;
}

/// Reads the BTH and what follows it. `bytes` leaves out the ICRC.
bool parse_transport(const std::uint8_t* bth, std::size_t bytes, Packet& packet) {
  const OpcodeInfo info = describe(bth[0]);
  const std::size_t overhead = bth_bytes + info.extension + (bth[1] >> 4 & 3U);
  if (bytes < overhead) return false;
  packet.opcode = bth[0];
  packet.migreq = (bth[1] & 0x40) != 0;
  packet.destination_qp = get32<3>(bth + 5);
  packet.ack_request = (bth[8] & 0x80) != 0;
  packet.psn = get32<3>(bth + 9);
  packet.payload = static_cast<std::uint32_t>(bytes - overhead);
  const std::uint8_t* extension = bth + bth_bytes;
  if (info.has_reth()) {
    packet.address = get<8>(extension);
    packet.rkey = get32<4>(extension + 8);
    packet.length = get32<4>(extension + 12);
  } else if (info.has_aeth()) {
    packet.syndrome = extension[0];
    packet.msn = get32<3>(extension + 1);
  }
  return true;
}

}  // namespace

OpcodeInfo describe(std::uint8_t code) {
  using enum Operation;
  switch (code) {
    case opcode::send_first: return {send, true, false, 0};
    case opcode::send_middle: return {send, false, false, 0};
    case opcode::send_last: return {send, false, true, 0};
    case opcode::send_only: return {send, true, true, 0};
    case opcode::write_first: return {write, true, false, 16};
    case opcode::write_middle: return {write, false, false, 0};
    case opcode::write_last: return {write, false, true, 0};
    case opcode::write_only: return {write, true, true, 16};
    case opcode::read_request: return {read, true, true, 16};
    case opcode::response_first: return {response, true, false, 4};
    case opcode::response_middle: return {response, false, false, 0};
    case opcode::response_last: return {response, false, true, 4};
    case opcode::response_only: return {response, true, true, 4};
    case opcode::acknowledge: return {acknowledge, true, true, 4};
    case opcode::cnp: return {cnp, true, true, 16};
    default: return {};
  }
}

std::uint8_t data_opcode(Operation operation, bool is_first, bool is_last) {
  using namespace opcode;
  const auto pick = [&](std::uint8_t first, std::uint8_t middle, std::uint8_t last,
                        std::uint8_t only) {
    if (is_first) return is_last ? only : first;
    return is_last ? last : middle;
  };
  if (operation == Operation::send) return pick(send_first, send_middle, send_last, send_only);
  if (operation == Operation::write) return pick(write_first, write_middle, write_last, write_only);
  return pick(response_first, response_middle, response_last, response_only);
}

std::optional<Packet> parse_packet(std::span<const std::uint8_t> frame, bool checks_icrc) {
  if (frame.size() < shortest_frame) return {};
  const std::size_t ip_offset = get<2>(&frame[12]) == ethertype_vlan ? 18 : 14;
  const std::uint8_t* ip = &frame[ip_offset];
  const std::uint64_t type = get<2>(ip - 2);
  const bool is_ipv6 = type == ethertype_ipv6;
  if (!is_ipv6 && (type != ethertype_ipv4 || ip[0] != 0x45)) return {};
  const std::size_t ip_bytes = is_ipv6 ? 40 + get<2>(ip + 4) : get<2>(ip + 2);
  const std::size_t udp = ip_header_bytes(is_ipv6);
  const std::size_t bth = udp + udp_bytes;
  if (ip_bytes < bth + bth_bytes + icrc_bytes || ip_offset + ip_bytes > frame.size()) return {};
  if (ip[is_ipv6 ? 6 : 9] != protocol_udp || get<2>(ip + udp + 2) != roce_port) return {};
  const std::size_t covered = ip_bytes - icrc_bytes;
  if (checks_icrc && std::memcmp(icrc(ip, covered, is_ipv6).data(), ip + covered, icrc_bytes) != 0)
    return {};

  Packet packet;
  packet.destination_mac = get<6>(frame.data());
  packet.frame_bytes = static_cast<std::uint32_t>(frame.size());
  packet.traffic_class = is_ipv6 ? static_cast<std::uint8_t>(get<2>(ip) >> 4) : ip[1];
  if (!parse_transport(ip + bth, covered - bth, packet)) return {};
  return packet;
}

std::optional<PauseQuanta> parse_pause(std::span<const std::uint8_t> frame) {
  if (frame.size() < shortest_frame || get<2>(&frame[12]) != ethertype_mac_control) return {};
  const std::uint64_t code = get<2>(&frame[14]);
  PauseQuanta quanta{};
  if (code == pause_all_opcode) {
    quanta.fill(static_cast<std::int32_t>(get<2>(&frame[16])));
    return quanta;
  }
  if (code != pfc_opcode) return {};
  for (std::size_t i = 0; i < priorities; ++i) {
    const bool is_named = (frame[17] >> i & 1) != 0;
    quanta[i] = is_named ? static_cast<std::int32_t>(get<2>(&frame[18 + 2 * i])) : -1;
  }
  return quanta;
}

std::size_t build_packet(const Qp& qp, const Packet& packet, std::uint8_t* frame) {
  const OpcodeInfo info = describe(packet.opcode);
  const std::size_t pad = (4 - packet.payload % 4) % 4;
  const std::size_t body = info.extension + packet.payload + pad;
  const std::size_t udp_length = udp_bytes + bth_bytes + body + icrc_bytes;

  std::uint8_t* ip = put_ethernet(qp, packet.traffic_class, frame);
  if (qp.is_ipv6)
    put_ipv6(qp, packet.traffic_class, udp_length, ip);
  else
    put_ipv4(qp, packet.traffic_class, udp_length, ip);

  std::uint8_t* udp = ip + ip_header_bytes(qp.is_ipv6);
  put<2>(udp, 0xc000 | ((qp.own.number ^ qp.peer.number << 5) & 0x3fff));
  put<2>(udp + 2, roce_port);
  put<2>(udp + 4, udp_length);
  put<2>(udp + 6, 0);

  std::uint8_t* bth = udp + udp_bytes;
  bth[0] = packet.opcode;
  bth[1] = static_cast<std::uint8_t>((packet.migreq ? 0x40U : 0U) | pad << 4);
  put<2>(bth + 2, 0xffff);
  bth[4] = info.operation == Operation::cnp ? 0x40 : 0;
  put<3>(bth + 5, qp.peer.number);
  bth[8] = packet.ack_request ? 0x80 : 0;
  put<3>(bth + 9, packet.psn);

  // The payload is zeros. Two more cover the Ethernet padding of the shortest packet.
  std::uint8_t* extension = bth + bth_bytes;
  std::memset(extension, 0, body + icrc_bytes + 2);
  if (info.has_reth()) {
    put<8>(extension, packet.address);
    put<4>(extension + 8, packet.rkey);
    put<4>(extension + 12, packet.length);
  } else if (info.has_aeth()) {
    extension[0] = packet.syndrome;
    put<3>(extension + 1, packet.msn);
  }
  std::uint8_t* end = extension + body;
  std::memcpy(end, icrc(ip, static_cast<std::size_t>(end - ip), qp.is_ipv6).data(), icrc_bytes);
  return std::max(shortest_frame, static_cast<std::size_t>(end - frame) + icrc_bytes);
}

std::size_t build_pause(std::uint64_t source_mac, const PauseQuanta& quanta, std::uint8_t* frame) {
  std::memset(frame, 0, shortest_frame);
  put<6>(frame, 0x0180c2000001);
  put<6>(frame + 6, source_mac);
  put<2>(frame + 12, ethertype_mac_control);
  put<2>(frame + 14, pfc_opcode);
  for (std::size_t i = 0; i < priorities; ++i) {
    if (quanta[i] < 0) continue;
    frame[17] |= static_cast<std::uint8_t>(1U << i);
    put<2>(frame + 18 + 2 * i, static_cast<std::uint64_t>(quanta[i]));
  }
  return shortest_frame;
}

}  // namespace independent_nic
