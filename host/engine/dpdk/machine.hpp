#pragma once

#include "engine/dpdk/cores.hpp"
#include "engine/dpdk/device_name.hpp"

namespace rocelab {

struct LinuxInterface {
  std::size_t mtu = 0;
  bool promiscuous = false;
};

/// Describes the interface of a `net_af_packet` device. Throws RunError unless it exists, is up,
/// and may be opened.
LinuxInterface linux_interface(const DeviceName& device);

/// Throws RunError for a device that plainly cannot be opened, in clearer words than DPDK's.
void require_present(const DeviceName& device);

/// Checks, through sysfs, that this machine is set up for DPDK. Each check returns a description of
/// what it found, or throws a RunError that says how to fix the problem.
class Machine {
 public:
  /// `root` is where sys/ and dev/ are found.
  explicit Machine(std::string root = "") : root_(std::move(root)) {}

  std::string presence(const DeviceName& device) const;
  /// Checks that the device is bound to a kernel driver that DPDK can use.
  std::string binding(const DeviceName& device) const;
  std::string huge_pages(const DeviceName& device) const;
  /// Checks that the device and the core are on the same NUMA node.
  std::string numa(const DeviceName& device, unsigned core) const;
  /// Checks that the core is isolated. A virtual device passes without that.
  std::string isolation(const DeviceName& device, unsigned core) const;
  /// Checks that the NIC's own RoCE transport is disabled, so that it does not consume RoCE frames.
  std::string roce_off(const DeviceName& device) const;

  Cores isolated_cores() const;

 private:
  /// The device's folder in sysfs.
  std::string folder_of(const DeviceName& device) const;
  /// The device's NUMA node. Negative if the machine has one node, or does not say.
  int node_of(const DeviceName& device) const;

  std::string root_;
};

}  // namespace rocelab
