#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

namespace rocelab {

/// What a real host reports about its RDMA device. This is for information only: no trait is
/// measured from it. The text comes from the host, and is limited to short printable ASCII.
struct HostFacts {
  std::optional<std::string> model;
  std::optional<std::string> firmware;
  std::optional<std::string> driver;
  /// The device's counters at the time of reading, under the kernel's names.
  std::map<std::string, std::uint64_t> counters;

  friend bool operator==(const HostFacts&, const HostFacts&) = default;
};

}  // namespace rocelab
