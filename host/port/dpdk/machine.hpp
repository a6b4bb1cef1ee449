#pragma once

#include "port/dpdk/cores.hpp"
#include "port/dpdk/device_name.hpp"

namespace rocelab {

struct LinuxInterface {
  std::size_t mtu = 0;
  bool promiscuous = false;
};

/// Of a `net_af_packet` device. Throws RunError unless it is there, is up, and may be opened.
LinuxInterface linux_interface(const DeviceName& device);

/// Throws RunError for a device that plainly cannot be opened, in clearer words than DPDK's.
void require_present(const DeviceName& device);

/// What Linux says of its fitness for DPDK. Each check returns what it found, or throws RunError
/// with what to do.
class Machine {
 public:
  /// `root` is where sys/ and dev/ are found.
  explicit Machine(std::string root = "") : root_(std::move(root)) {}

  std::string presence(const DeviceName& device) const;
  std::string binding(const DeviceName& device) const;
  std::string huge_pages(const DeviceName& device) const;
  std::string numa(const DeviceName& device, unsigned core) const;
  /// Only a physical port needs it.
  std::string isolation(const DeviceName& device, unsigned core) const;
  /// That the NIC's own RDMA transport leaves RoCE frames alone.
  std::string roce_off(const DeviceName& device) const;

  Cores isolated_cores() const;

 private:
  std::string folder_of(const DeviceName& device) const;
  /// Negative if the machine has one node, or does not say.
  int node_of(const DeviceName& device) const;

  std::string root_;
};

}  // namespace rocelab
