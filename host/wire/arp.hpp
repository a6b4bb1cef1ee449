#pragma once

#include <optional>

#include "wire/address.hpp"

namespace rocelab {

/// ARP for IPv4 over untagged Ethernet.
struct Arp {
  bool reply = false;
  Mac sender_mac{};
  IpAddress sender_ip;
  Mac target_mac{};
  IpAddress target_ip;
};

/// A request is broadcast; a reply goes to its target.
Frame build_arp(const Arp& arp);
std::optional<Arp> parse_arp(Octets frame);

}  // namespace rocelab
