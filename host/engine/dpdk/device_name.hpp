#pragma once

#include <optional>

#include "common/text.hpp"

namespace rocelab {

/// A port as DPDK names it: a PCI address or a virtual device, and its driver's arguments.
struct DeviceName {
  /// The address or name, as in "0000:3b:00.0" or "net_af_packet0".
  std::string name;
  /// Each argument is "key=value".
  Words arguments;

  /// Parses text such as "0000:3b:00.0,tx_pp=500". Throws InputError.
  static DeviceName parse(std::string_view text);
  /// The `net_af_packet` device for a Linux interface. `index` makes its name unique.
  static DeviceName on_interface(const std::string& interface, std::size_t index);

  bool is_pci() const { return !name.starts_with("net_"); }
  bool is_af_packet() const { return name.starts_with("net_af_packet"); }
  std::optional<std::string> argument(std::string_view key) const;
  std::string text() const;

  friend bool operator==(const DeviceName&, const DeviceName&) = default;
};

/// The arguments of rte_eal_init for these devices. Only PCI devices need huge pages.
Words eal_arguments(const std::vector<DeviceName>& devices, unsigned main_core);

}  // namespace rocelab
