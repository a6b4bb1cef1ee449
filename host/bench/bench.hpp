#pragma once

#include <algorithm>
#include <map>
#include <string>
#include <variant>
#include <vector>

#include "common/config/setting.hpp"
#include "engine/dpdk/cores.hpp"
#include "engine/dpdk/timing.hpp"
#include "engine/fpga/alveo_card.hpp"
#include "sim/design_library.hpp"
#include "sim/devices.hpp"
#include "testbed/real/real_host.hpp"
#include "testbed/testbed.hpp"
#include "workflows/diagnosis/criteria.hpp"

namespace rocelab {

/// What implements the tester: its RTL in Verilator, a software model, DPDK, or an FPGA card.
enum class Engine : std::uint8_t { rtl, model, dpdk, xrt };

/// These functions return the names that a bench uses for Engine and Fec, in the order of the
/// enumerations.
Words engine_names();
Words fec_names();

/// A physical switch, with both of the tester's ports cabled to it.
struct RealSwitch {
  /// If the switch routes, its IP address on the subnet of each tester port.
  std::vector<IpAddress> gateways;
};

/// One device of a bench: a model, a real host, a real switch, or a user's RTL design.
struct Device {
  std::variant<sim::DeviceModel, HostSettings, RealSwitch, sim::DesignLibrary> kind;
  std::string name;
  /// The rate of the device's cable, if that differs from the bench's.
  std::optional<Rate> rate;

  /// Whether the device is outside the simulation.
  bool real() const { return !is_model() && !std::holds_alternative<sim::DesignLibrary>(kind); }
  /// Null unless the device is a real host.
  const HostSettings* real_host() const { return std::get_if<HostSettings>(&kind); }
  /// Whether the device is simulated from traits. Its default profile is then `reference`.
  bool is_model() const { return std::holds_alternative<sim::DeviceModel>(kind); }
};

/// The settings of the `xrt` engine, which runs on an Alveo card.
struct CardSettings {
  /// An index or a PCI address, or empty for the only card.
  std::string card;
  /// The paths of the FPGA image and of the calibration file.
  std::string image;
  std::string calibration;
  /// Which of the card's ports is the tester's port 0.
  std::size_t port = 0;
  /// The forward error correction of the links. `rs` is Reed-Solomon.
  Fec fec = Fec::rs;
  /// How long to wait for a link to come up. The `dpdk` engine uses this value too.
  Duration timeout = 15s;
};

/// The settings of the `dpdk` engine. The engine chooses `cores` and `pacing` if they are empty.
struct DpdkSettings {
  /// One device for each arm of the tester.
  std::vector<DeviceName> devices;
  /// The CPU cores that poll the devices.
  Cores cores;
  std::optional<Pacing> pacing;
  /// With simulated devices: the timestamp resolution of the physical port that is simulated.
  std::optional<Duration> resolution;
};

/// The contents of a bench file: the devices under test, how the tester reaches them, and what is
/// expected of them. The default is an empty, simulated bench.
struct Bench {
  /// The name of the file, for error messages.
  std::string place;
  Rate rate = gbps(100);
  /// The one-way delay of each cable. If it is empty, the calibrated delay is used, or else zero.
  std::optional<Duration> delay;
  Engine engine = Engine::rtl;
  /// The Linux interfaces that lead to real devices, one for each arm.
  Words interfaces;
  /// An arm is one of the tester's cables to real devices. With two arms, the sender is on the
  /// first and the receiver on the second.
  std::size_t arms = 1;
  /// The tester's own IP addresses.
  std::vector<IpAddress> addresses;
  /// The limits that the file puts on the tester. `may_stall` (whether the tester may cause PFC
  /// pauses) applies only to real devices.
  TesterLimits limits{.may_stall = false};
  /// Whether the file has `max_rate`, which may be "unlimited".
  bool states_max_rate = false;
  /// Whether the file has `in_place = false`. The path to a host is then not checked for a switch
  /// in advance, and LLDP frames do not count as evidence of one.
  bool states_direct_cable = false;
  /// Why the bench counts as in place (behind a shared switch), if the file does not say so. The
  /// text is a clause for messages, such as "it has a tester.gateway".
  std::optional<std::string> in_place_reason;
  CardSettings card;
  DpdkSettings dpdk;
  /// A role that the file leaves out has no entry, so no list is empty.
  std::map<Role, std::vector<Device>> devices;
  /// What the devices are judged against: the `[expect]` table.
  Criteria criteria;
  /// The text of the bench file, if the bench was read from one.
  std::string text;

  /// Returns the device in a seat. A role that the bench leaves out gets a reference device.
  const Device& device(const Seat& seat) const;
  /// Returns a seat for each device of the file: its senders, its switch and then its receivers.
  std::vector<Seat> seats() const;
  DeviceId id_of(const Seat& seat) const { return DeviceId::of(seat.role, device(seat).name); }
  /// Returns the profile that the device should meet. Throws InputError if that cannot be loaded.
  Profile expected(const Seat& seat) const;
  bool has_real_switch() const { return device({Role::network_switch}).real(); }
  bool has_real_host() const;
  bool has_real_device() const { return has_real_host() || has_real_switch(); }
  /// Whether the engine can copy every frame on its cable to a capture. A card cannot.
  bool can_tap() const { return engine != Engine::xrt; }
  /// Whether it can also do that at full rate.
  bool taps_at_full_rate() const { return can_tap() && !runs_on_physical_nic(); }
  /// Whether DPDK drives a PCI device.
  bool runs_on_physical_nic() const {
    return engine == Engine::dpdk && std::ranges::any_of(dpdk.devices, &DeviceName::is_pci);
  }
};

/// Paths in the bench are relative to `folder`. Throws InputError.
Bench read_bench(const Setting& file, const std::string& folder);
Bench read_bench(const std::string& path);
/// Reads a bench from `file`, which is the parsed contents of the file at `path`.
Bench read_bench_at(const Setting& file, const std::string& path);

}  // namespace rocelab
