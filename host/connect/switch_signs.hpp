#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "wire/address.hpp"

namespace rocelab {

/// Looks at the frames on a cable that should lead straight to real hosts, for signs of a switch or
/// a router on the way: a lowered TTL, or LLDP or spanning tree from somebody else.
class SwitchSigns {
 public:
  /// Some NICs' firmware sends LLDP from a MAC address of its own, so LLDP can be left out.
  SwitchSigns(std::set<IpAddress> hosts, bool heeds_lldp)
      : hosts_(std::move(hosts)), heeds_lldp_(heeds_lldp) {}

  /// Takes any frame that reaches the tester.
  void see(Octets frame);

  /// The first sign, as a clause. A host may send LLDP itself, so such frames count only once ARP
  /// or neighbour discovery has shown each host's MAC address.
  const std::optional<std::string>& sign() const { return sign_; }

 private:
  void check_ttl(Octets frame);
  void note_announcement(Octets frame);

  std::set<IpAddress> hosts_;
  bool heeds_lldp_;
  std::map<IpAddress, Mac> host_macs_;
  /// Who has sent LLDP or spanning tree, and which.
  std::map<Mac, const char*> announcers_;
  std::optional<std::string> sign_;
};

}  // namespace rocelab
