#pragma once

#include <optional>

#include "base/text.hpp"

namespace rocelab {

/// A port as DPDK names it: a PCI address or a virtual device, and its driver's arguments.
struct DeviceName {
  /// As in "0000:3b:00.0" or "net_af_packet0".
  std::string name;
  /// Each is "key=value".
  Words arguments;

  /// Throws InputError.
  static DeviceName parse(std::string_view text);
  /// The `index`th port, on a Linux interface.
  static DeviceName on_interface(const std::string& interface, std::size_t index);

  bool is_pci() const { return !name.starts_with("net_"); }
  bool is_af_packet() const { return name.starts_with("net_af_packet"); }
  std::optional<std::string> argument(std::string_view key) const;
  std::string text() const;

  friend bool operator==(const DeviceName&, const DeviceName&) = default;
};

/// What starts DPDK for these devices. Only PCI devices need huge pages.
Words eal_arguments(const std::vector<DeviceName>& devices, unsigned main_core);

}  // namespace rocelab
