#include "engine/dpdk/machine.hpp"

#include <algorithm>
#include <filesystem>
#include <memory>

#include <net/if.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "common/error.hpp"
#include "common/files.hpp"

namespace rocelab {
namespace {

namespace fs = std::filesystem;

/// The result of a check that applies only to PCI devices.
constexpr const char* virtual_device = "a virtual device needs none";

/// The last component of a symbolic link's target. Empty if there is no such link.
std::string link_name(const std::string& path) {
  std::error_code ignored;
  return fs::read_symlink(path, ignored).filename();
}

std::vector<fs::path> entries_of(const std::string& folder) {
  std::error_code ignored;
  return {fs::directory_iterator(folder, ignored), {}};
}

long number_in(const std::string& text) { return std::strtol(text.c_str(), nullptr, 0); }

}  // namespace

LinuxInterface linux_interface(const DeviceName& device) {
  const std::string name = device.argument("iface").value_or("");
  const auto failure = [&](const char* doing, const char* cure) {
    return RunError("tester.device: cannot {} the interface {}: {}; {}", doing, name,
                    error_text(errno), cure);
  };
  if (::if_nametoindex(name.c_str()) == 0)
    throw failure("find", "name one that ip link lists in this network namespace");
  const int socket = ::socket(AF_PACKET, SOCK_RAW | SOCK_CLOEXEC, 0);
  if (socket < 0)
    throw failure("open", "run as root, or give rocelab CAP_NET_RAW and CAP_NET_ADMIN");
  const std::shared_ptr<void> closer(nullptr, [socket](void* /*nothing*/) { ::close(socket); });

  ifreq request{};
  name.copy(request.ifr_name, IFNAMSIZ - 1);
  ::ioctl(socket, SIOCGIFFLAGS, &request);
  const int flags = request.ifr_flags;
  if ((flags & IFF_UP) == 0) {
    errno = ENETDOWN;
    throw failure("use", "bring it up with ip link set");
  }
  ::ioctl(socket, SIOCGIFMTU, &request);
  return {static_cast<std::size_t>(request.ifr_mtu), (flags & IFF_PROMISC) != 0};
}

void require_present(const DeviceName& device) {
  const Machine machine;
  machine.presence(device);
  machine.binding(device);
}

std::string Machine::folder_of(const DeviceName& device) const {
  return root_ + "/sys/bus/pci/devices/" + device.name;
}

int Machine::node_of(const DeviceName& device) const {
  const std::string node = read_attribute(folder_of(device) + "/numa_node");
  return node.empty() ? -1 : static_cast<int>(number_in(node));
}

Cores Machine::isolated_cores() const {
  return parse_cores(read_attribute(root_ + "/sys/devices/system/cpu/isolated"));
}

std::string Machine::presence(const DeviceName& device) const {
  if (device.is_af_packet()) {
    return fmt::format("{} on {}, whose MTU is {}", device.name,
                       device.argument("iface").value_or(""), linux_interface(device).mtu);
  }
  if (!device.is_pci()) return device.name + " is virtual";
  const std::string pci_class = read_attribute(folder_of(device) + "/class");
  if (pci_class.empty()) {
    throw RunError("tester.device: this machine has no PCI device {}; name one that lspci -D lists",
                   device.name);
  }
  if (!pci_class.starts_with("0x02")) {
    throw RunError(
        "tester.device: {} is not a network controller; name one that lspci -D lists as such",
        device.name);
  }
  return device.name + " is a network controller";
}

std::string Machine::binding(const DeviceName& device) const {
  if (!device.is_pci()) return virtual_device;
  const std::string folder = folder_of(device);
  const std::string driver = link_name(folder + "/driver");
  // NVIDIA's DPDK driver is bifurcated: it needs the kernel driver to stay bound.
  constexpr long nvidia = 0x15b3;
  const bool bifurcated = number_in(read_attribute(folder + "/vendor")) == nvidia;
  const char* const wanted = bifurcated ? "mlx5_core" : "vfio-pci";
  if (driver != wanted && (bifurcated || (driver != "igb_uio" && driver != "uio_pci_generic"))) {
    throw RunError(
        "tester.device: {0} is bound to {1}, and DPDK needs {2}; as root, run modprobe {2} && "
        "dpdk-devbind.py --bind={2} {0}",
        device.name, driver.empty() ? "no driver" : driver, wanted);
  }
  if (driver != "vfio-pci") return "bound to " + driver;
  const std::string group = link_name(folder + "/iommu_group");
  if (group.empty()) {
    throw RunError(
        "tester.device: {} is in no IOMMU group; turn the IOMMU on in the firmware, and boot with "
        "intel_iommu=on iommu=pt",
        device.name);
  }
  const std::string node = root_ + "/dev/vfio/" + group;
  if (::access(node.c_str(), R_OK | W_OK) != 0 &&
      !fs::exists(root_ + "/dev/vfio/noiommu-" + group)) {
    throw RunError("tester.device: cannot open {}: {}; run as root, or give it to your user", node,
                   error_text(errno));
  }
  return "bound to vfio-pci, in IOMMU group " + group;
}

std::string Machine::huge_pages(const DeviceName& device) const {
  if (!device.is_pci()) return virtual_device;
  constexpr long needed_mib = 256;
  const int node = node_of(device);
  const std::string folder =
      root_ + (node < 0 ? "/sys/kernel/mm/hugepages"
                        : fmt::format("/sys/devices/system/node/node{}/hugepages", node));
  long free_kib = 0;
  for (const fs::path& size : entries_of(folder)) {
    // Each is named as in "hugepages-2048kB".
    const std::string name = size.filename();
    free_kib += number_in(name.substr(name.find('-') + 1)) *
                number_in(read_attribute(size / "free_hugepages"));
  }
  const std::string found = fmt::format("{} MiB are free{}", free_kib / 1024,
                                        node < 0 ? "" : fmt::format(" on node {}", node));
  if (free_kib / 1024 >= needed_mib) return found;
  throw RunError(
      "{}, and a port takes {}; as root, run echo 512 > {}/hugepages-2048kB/nr_hugepages", found,
      needed_mib, folder);
}

std::string Machine::numa(const DeviceName& device, unsigned core) const {
  const int node = device.is_pci() ? node_of(device) : -1;
  if (node < 0) return "the device belongs to no node";
  const std::string list =
      read_attribute(fmt::format("{}/sys/devices/system/node/node{}/cpulist", root_, node));
  if (std::ranges::count(parse_cores(list), core) > 0)
    return fmt::format("{} and core {} are on node {}", device.name, core, node);
  throw RunError("{} is on node {}, and core {} is not; set tester.cores to one of {}", device.name,
                 node, core, list);
}

std::string Machine::isolation(const DeviceName& device, unsigned core) const {
  if (std::ranges::count(isolated_cores(), core) > 0)
    return fmt::format("core {} is isolated", core);
  if (!device.is_pci())
    return fmt::format("core {} is shared, which is good enough for a virtual device", core);
  throw RunError(
      "core {0} is shared with other work, which makes runs invalid; boot with isolcpus={0} "
      "nohz_full={0} rcu_nocbs={0}, or set tester.cores to one that is isolated",
      core);
}

std::string Machine::roce_off(const DeviceName& device) const {
  if (!device.is_pci()) return virtual_device;
  for (const fs::path& rdma : entries_of(folder_of(device) + "/infiniband")) {
    for (const fs::path& gid : entries_of(rdma / "ports/1/gid_attrs/types")) {
      if (read_attribute(gid) != "RoCE v2") continue;
      throw RunError(
          "the NIC's own RoCE is on, and may keep UDP 4791 for itself; as root, run devlink dev "
          "param set pci/{0} name enable_roce value false cmode driverinit && devlink dev reload "
          "pci/{0}",
          device.name);
    }
  }
  return "the NIC has no RoCE of its own running";
}

}  // namespace rocelab
