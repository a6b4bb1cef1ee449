#pragma once

#include <optional>

#include "wire/address.hpp"

namespace rocelab {

/// ARP for IPv4, or a neighbour solicitation or advertisement for IPv6.
struct NeighbourMessage {
  bool reply = false;
  std::optional<std::uint16_t> vlan;
  Mac sender_mac{};
  IpAddress sender_ip;
  /// Set only in a reply.
  Mac target_mac{};
  IpAddress target_ip;

  friend bool operator==(const NeighbourMessage&, const NeighbourMessage&) = default;
};

/// A request is broadcast (IPv4) or multicast (IPv6). A reply is unicast to its target.
Frame build_neighbour_message(const NeighbourMessage& message);
std::optional<NeighbourMessage> parse_neighbour_message(Octets frame);

}  // namespace rocelab
