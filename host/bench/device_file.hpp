#pragma once

#include "bench/bench.hpp"

namespace rocelab {

/// What the `[tester]` table says that every real host needs.
struct SharedSettings {
  HostSettings host;
  std::vector<IpAddress> gateways;
};

Rate read_link_rate(const Setting& setting);

/// Whether a device's table describes a real host. Refuses unknown keys, and keys of both kinds.
bool is_real_host(const Setting& table, Role role);

/// `bench` has the tester's addresses.
Device read_device(const Setting& table, Role role, const std::string& folder,
                   const SharedSettings& shared, const Bench& bench);

}  // namespace rocelab
