#include "wire/arp.hpp"

#include "wire/ethernet.hpp"

namespace rocelab {
namespace {

// The EtherType, then hardware type, protocol type and the two address lengths.
constexpr std::uint64_t signature = (std::uint64_t{ethernet::type_arp} << 48) | 0x0001'0800'0604;
constexpr std::size_t arp_length = 42;

}  // namespace

Frame build_arp(const Arp& arp) {
  Frame frame;
  append_big_endian(frame, number_of(arp.reply ? arp.target_mac : broadcast_mac), 6);
  append_big_endian(frame, number_of(arp.sender_mac), 6);
  append_big_endian(frame, signature, 8);
  append_big_endian(frame, arp.reply ? 2 : 1, 2);
  append_big_endian(frame, number_of(arp.sender_mac), 6);
  append(frame, arp.sender_ip.octets());
  append_big_endian(frame, number_of(arp.target_mac), 6);
  append(frame, arp.target_ip.octets());
  return frame;
}

std::optional<Arp> parse_arp(Octets frame) {
  if (frame.size() < arp_length || big_endian(frame.subspan(12, 8)) != signature) return {};
  const std::uint64_t operation = big_endian(frame.subspan(20, 2));
  if (operation != 1 && operation != 2) return {};
  return Arp{.reply = operation == 2,
             .sender_mac = Mac{big_endian(frame.subspan(22, 6))},
             .sender_ip = IpAddress(frame.subspan(28, 4)),
             .target_mac = Mac{big_endian(frame.subspan(32, 6))},
             .target_ip = IpAddress(frame.subspan(38, 4))};
}

}  // namespace rocelab
