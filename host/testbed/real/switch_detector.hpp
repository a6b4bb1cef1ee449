#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "wire/address.hpp"

namespace rocelab {

/// Detects a switch or router on a cable that should lead directly to real hosts. The evidence is a
/// decremented TTL, or an LLDP or spanning tree frame that is not from a host.
class SwitchDetector {
 public:
  /// With `heeds_lldp` false, LLDP frames are not evidence. That is needed because some NICs'
  /// firmware sends LLDP from a separate MAC address.
  SwitchDetector(std::set<IpAddress> hosts, bool heeds_lldp)
      : hosts_(std::move(hosts)), heeds_lldp_(heeds_lldp) {}

  /// Call this with every frame that the tester receives.
  void see(Octets frame);

  /// A description of the first evidence found. A host may send LLDP itself, so such frames count
  /// only once ARP or neighbour discovery has revealed every host's MAC address.
  const std::optional<std::string>& evidence() const { return evidence_; }

 private:
  void check_ttl(Octets frame);
  void note_announcement(Octets frame);

  std::set<IpAddress> hosts_;
  bool heeds_lldp_;
  std::map<IpAddress, Mac> host_macs_;
  /// The senders of LLDP or spanning tree frames, each with the protocol's name.
  std::map<Mac, const char*> announcers_;
  std::optional<std::string> evidence_;
};

}  // namespace rocelab
