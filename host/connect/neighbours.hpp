#pragma once

#include <map>
#include <optional>
#include <vector>

#include "port/loop.hpp"
#include "port/port.hpp"

namespace rocelab {

/// ARP and neighbour discovery on a Port: answers for the tester's addresses, and asks for others'.
class Neighbours {
 public:
  /// The first of `addresses` that has the right version is the one that asks.
  Neighbours(Loop& loop, Port& port, std::vector<IpAddress> addresses);

  /// Empty if nobody has answered within `patience`.
  std::optional<Mac> resolve(const IpAddress& address, std::optional<std::uint16_t> vlan,
                             Duration patience);

 private:
  void on_record(const Record& record);

  Loop& loop_;
  Port& port_;
  std::vector<IpAddress> addresses_;
  /// Only addresses that were asked for, so that a busy network cannot grow it.
  std::map<IpAddress, std::optional<Mac>> asked_;
  Subscription records_;
};

}  // namespace rocelab
