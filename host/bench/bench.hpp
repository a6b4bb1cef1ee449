#pragma once

#include <map>
#include <string>
#include <variant>
#include <vector>

#include "config/document.hpp"
#include "connect/perftest_host.hpp"
#include "sim/devices.hpp"
#include "traits/profile.hpp"

namespace rocelab {

enum class Engine : std::uint8_t { rtl, model, dpdk, xrt };

/// In the order of the enumeration.
Words engine_names();

using Device = std::variant<sim::DeviceModel, PerftestSettings>;

/// What is under test, and what is expected of it. The default is an empty, simulated bench.
struct Bench {
  std::string place;
  Rate rate = gbps(100);
  /// Of each cable, one way.
  Duration delay{};
  Engine engine = Engine::rtl;
  /// Towards real hosts: the Linux interface, and the tester's addresses on it.
  std::string interface;
  std::vector<IpAddress> addresses;
  std::map<Role, Device> devices;
  Profile expected;
};

/// Paths in the bench are relative to `folder`. Throws InputError.
Bench read_bench(const Setting& file, const std::string& folder);
Bench read_bench(const std::string& path);

}  // namespace rocelab
