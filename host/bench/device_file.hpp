#pragma once

#include "bench/bench.hpp"

namespace rocelab {

/// The settings from the `[tester]` table that apply to every real device.
struct SharedSettings {
  HostSettings host;
  std::vector<IpAddress> gateways;
};

Rate read_link_rate(const Setting& setting);

/// Whether a device's table describes a real host. Throws InputError for an unknown key, or for a
/// mix of real and simulated keys.
bool is_real_host(const Setting& table, Role role);

/// Reads one device's table. The tester's addresses must already have been read into `bench`.
Device read_device(const Setting& table, Role role, const std::string& folder,
                   const SharedSettings& shared, const Bench& bench);

}  // namespace rocelab
