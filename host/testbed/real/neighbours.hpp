#pragma once

#include <map>
#include <optional>
#include <vector>

#include "engine/loop.hpp"
#include "engine/port.hpp"

namespace rocelab {

/// ARP and IPv6 neighbour discovery on a Port. It answers requests for the tester's addresses, and
/// resolves those of others.
class Neighbours {
 public:
  /// Requests are sent from the first of `addresses` that has the target's IP version.
  Neighbours(Loop& loop, Port& port, std::vector<IpAddress> addresses);

  /// Empty if there is no reply within `timeout`.
  std::optional<Mac> resolve(const IpAddress& address, std::optional<std::uint16_t> vlan,
                             Duration timeout);

 private:
  void on_record(const Record& record);

  Loop& loop_;
  Port& port_;
  std::vector<IpAddress> addresses_;
  /// Holds only addresses that were looked up, so that a busy network cannot make it grow.
  std::map<IpAddress, std::optional<Mac>> cache_;
  Subscription subscription_;
};

}  // namespace rocelab
