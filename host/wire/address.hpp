#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <string>
#include <string_view>

#include "wire/octets.hpp"

namespace rocelab {

/// The 48 bits of an Ethernet address, first octet highest.
enum class Mac : std::uint64_t {};

inline constexpr Mac broadcast_mac{0xffff'ffff'ffff};

constexpr std::uint64_t number_of(Mac mac) { return static_cast<std::uint64_t>(mac); }

enum class IpVersion : std::uint8_t { v4, v6 };

/// An IP address in the form of a RoCEv2 GID: IPv4 is mapped into IPv6.
class IpAddress {
 public:
  constexpr IpAddress() = default;

  /// Takes the 4 octets of an IPv4 address or the 16 of an IPv6 address.
  explicit IpAddress(Octets octets);

  /// Throws InputError.
  static IpAddress parse(std::string_view text);

  IpVersion version() const;
  Octets gid() const { return gid_; }

  /// The 4 or 16 octets of the IP header.
  Octets octets() const { return gid().last(version() == IpVersion::v4 ? 4 : 16); }

  friend auto operator<=>(const IpAddress&, const IpAddress&) = default;

 private:
  std::array<std::uint8_t, 16> gid_{};
};

std::string to_text(const IpAddress& address);
std::string to_text(Mac mac);

/// A locally administered address made from an IP address, so that neighbours' ARP caches stay
/// valid from one run to the next.
Mac mac_for(const IpAddress& address);

}  // namespace rocelab
