#pragma once

#include "connect/testbed.hpp"

namespace rocelab::reproduce {

/// What a scenario must fit: a bench, or any bench.
struct Stage {
  struct Device {
    std::string name;
    /// Of a real host.
    std::optional<IpAddress> address;
  };

  /// Without a bench, the reference devices stand in, and nothing is fitted to them.
  bool has_bench = false;
  /// The tester's roles that can be tried, best first.
  std::vector<Play> plays;
  std::vector<Device> senders{{}};
  std::vector<Device> receivers{{}};
  Network network;
};

}  // namespace rocelab::reproduce
