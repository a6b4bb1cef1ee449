#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

namespace rocelab {

/// What a real host says of its device, as far as it does. Nothing is measured from it. All text is
/// short printable ASCII, and otherwise the host's own.
struct HostFacts {
  std::optional<std::string> model;
  std::optional<std::string> firmware;
  std::optional<std::string> driver;
  /// By the kernel's names, as they stood when they were read.
  std::map<std::string, std::uint64_t> counters;

  friend bool operator==(const HostFacts&, const HostFacts&) = default;
};

}  // namespace rocelab
