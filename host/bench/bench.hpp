#pragma once

#include <algorithm>
#include <map>
#include <string>
#include <variant>
#include <vector>

#include "config/document.hpp"
#include "connect/real_host.hpp"
#include "connect/testbed.hpp"
#include "diagnosis/criteria.hpp"
#include "port/dpdk/cores.hpp"
#include "port/dpdk/timing.hpp"
#include "port/fpga/alveo_card.hpp"
#include "sim/devices.hpp"
#include "sim/vendor_design.hpp"

namespace rocelab {

enum class Engine : std::uint8_t { rtl, model, dpdk, xrt };

/// In the order of the enumerations.
Words engine_names();
Words fec_names();

/// One that both of the tester's ports are cabled to.
struct RealSwitch {
  /// If it routes: its address on the network of each port.
  std::vector<IpAddress> gateways;
};

struct Device {
  std::variant<sim::DeviceModel, HostSettings, RealSwitch, sim::DesignLibrary> kind;
  std::string name;
  /// Of its own cable, if that is not the bench's.
  std::optional<Rate> rate;

  /// It lies outside the simulation.
  bool real() const { return !is_model() && !std::holds_alternative<sim::DesignLibrary>(kind); }
  /// It is made of traits, and so is expected to have the reference's.
  bool is_model() const { return std::holds_alternative<sim::DeviceModel>(kind); }
};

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

/// For the `dpdk` engine. What is empty is chosen by the engine.
struct DpdkSettings {
  /// One for each arm.
  std::vector<DeviceName> devices;
  Cores cores;
  std::optional<Pacing> pacing;
};

/// What is under test, and what is expected of it. The default is an empty, simulated bench.
struct Bench {
  std::string place;
  Rate rate = gbps(100);
  /// Of each cable, one way. Unless it is stated, it is as calibrated, or none.
  std::optional<Duration> delay;
  Engine engine = Engine::rtl;
  /// Towards real hosts: the Linux interfaces, and the tester's addresses. With two arms, the
  /// sender is on the first and the receiver on the second.
  Words interfaces;
  std::size_t arms = 1;
  std::vector<IpAddress> addresses;
  /// What the tester must keep to. It always may stall simulated devices.
  Network limits{.may_stall = false};
  /// Whether the file has `max_rate`, which may be "unlimited".
  bool states_max_rate = false;
  /// Whether it has `in_place = false`, and so vouches for a direct cable.
  bool states_direct_cable = false;
  /// Why it is in place, as a clause, if it does not say so itself.
  std::optional<std::string> in_place_reason;
  CardSettings card;
  DpdkSettings dpdk;
  /// No list is empty.
  std::map<Role, std::vector<Device>> devices;
  Criteria criteria;
  /// Of its file, if it was read from one.
  std::string text;

  /// A role that is left out has a reference device.
  const Device& device(const Seat& seat) const;
  /// Throws InputError as Criteria does.
  Profile expected(const Seat& seat) const;
  bool has_real_switch() const { return device({Role::network_switch}).real(); }
  bool has_real_host() const;
  /// Whether frames to real devices pass through an operating system, and not a card or a NIC that
  /// DPDK drives.
  bool reaches_devices_through_os() const {
    return engine != Engine::xrt && !runs_on_physical_nic();
  }
  /// Such a NIC at its full rate outruns any tap.
  bool runs_on_physical_nic() const {
    return engine == Engine::dpdk && std::ranges::any_of(dpdk.devices, &DeviceName::is_pci);
  }
};

/// Paths in the bench are relative to `folder`. Throws InputError.
Bench read_bench(const Setting& file, const std::string& folder);
Bench read_bench(const std::string& path);
/// Of a file at `path` that has been parsed already.
Bench read_bench_at(const Setting& file, const std::string& path);

}  // namespace rocelab
