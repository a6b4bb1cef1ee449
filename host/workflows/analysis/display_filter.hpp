#pragma once

#include <fmt/core.h>

#include "wire/address.hpp"

namespace rocelab::analysis {

/// The Wireshark filter for an address. `field` is "src", "dst" or "addr".
inline std::string filter_of(const IpAddress& address, const char* field) {
  return fmt::format("{}.{} == {}", address.version() == IpVersion::v4 ? "ip" : "ipv6", field,
                     to_text(address));
}

}  // namespace rocelab::analysis
