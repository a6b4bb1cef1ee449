#include "wire/address.hpp"

#include <algorithm>

#include <arpa/inet.h>

#include "common/error.hpp"
#include "common/text.hpp"

namespace rocelab {

IpAddress::IpAddress(Octets octets) {
  gid_[10] = gid_[11] = 0xff;
  std::ranges::copy_backward(octets, gid_.end());
}

IpAddress IpAddress::parse(std::string_view text) {
  const std::string trimmed(trim(text));
  std::array<std::uint8_t, 16> octets{};
  if (::inet_pton(AF_INET, trimmed.c_str(), octets.data()) == 1) {
    return IpAddress(Octets(octets).first(4));
  }
  if (::inet_pton(AF_INET6, trimmed.c_str(), octets.data()) == 1) return IpAddress(octets);
  throw InputError(R"("{}" is not an IP address; write one alone, as in "192.0.2.1")", text);
}

IpVersion IpAddress::version() const {
  const bool mapped = big_endian(gid().first(8)) == 0 && big_endian(gid().subspan(8, 4)) == 0xffff;
  return mapped ? IpVersion::v4 : IpVersion::v6;
}

std::string to_text(const IpAddress& address) {
  std::array<char, INET6_ADDRSTRLEN> text{};
  ::inet_ntop(address.version() == IpVersion::v4 ? AF_INET : AF_INET6, address.octets().data(),
              text.data(), text.size());
  return text.data();
}

std::string to_text(Mac mac) {
  Words octets;
  for (int shift = 40; shift >= 0; shift -= 8)
    octets.push_back(fmt::format("{:02x}", (number_of(mac) >> shift) & 0xff));
  return join(octets, ":");
}

Mac mac_for(const IpAddress& address) {
  // The prefix 02:72, and then the last four octets of the IP address.
  return Mac{0x0272'0000'0000 | big_endian(address.gid().last(4))};
}

}  // namespace rocelab
