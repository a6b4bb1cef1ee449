#pragma once

#include <map>
#include <string>
#include <variant>
#include <vector>

#include "config/document.hpp"
#include "connect/perftest_host.hpp"
#include "port/fpga/alveo_card.hpp"
#include "sim/devices.hpp"
#include "traits/profile.hpp"

namespace rocelab {

enum class Engine : std::uint8_t { rtl, model, dpdk, xrt };

/// In the order of the enumerations.
Words engine_names();
Words fec_names();

/// One that both ports of a card are cabled to.
struct RealSwitch {};

using Device = std::variant<sim::DeviceModel, PerftestSettings, RealSwitch>;

inline bool is_real(const Device& device) {
  return !std::holds_alternative<sim::DeviceModel>(device);
}

/// For the `xrt` engine.
struct CardSettings {
  /// An index or a PCI address, or empty for the only card.
  std::string card;
  /// Paths.
  std::string image;
  std::string calibration;
  /// The card's port that is the tester's first.
  std::size_t port = 0;
  Fec fec = Fec::rs;
  /// For a link to come up.
  Duration timeout = 15s;
};

/// What is under test, and what is expected of it. The default is an empty, simulated bench.
struct Bench {
  std::string place;
  Rate rate = gbps(100);
  /// Of each cable, one way. Unless it is stated, it is as calibrated, or none.
  std::optional<Duration> delay;
  Engine engine = Engine::rtl;
  /// Towards real hosts: the Linux interface, and the tester's addresses on it.
  std::string interface;
  std::vector<IpAddress> addresses;
  CardSettings card;
  std::map<Role, Device> devices;
  Profile expected;

  bool has_real_switch() const {
    const auto found = devices.find(Role::network_switch);
    return found != devices.end() && is_real(found->second);
  }
};

/// Paths in the bench are relative to `folder`. Throws InputError.
Bench read_bench(const Setting& file, const std::string& folder);
Bench read_bench(const std::string& path);

}  // namespace rocelab
