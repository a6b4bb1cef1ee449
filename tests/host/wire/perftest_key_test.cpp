#include "wire/perftest_key.hpp"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

namespace rocelab {
namespace {

constexpr std::string_view sample =
    "0000:0010:000011:5fa1c3:00000c3d:00007f21a4c0f000:"
    "00:00:00:00:00:00:00:00:00:00:ff:ff:c0:00:02:01:00000000:";

TEST(PerftestKeys, AreReadFieldByField) {
  const QpKey key{Qpn{0x11}, Psn(0x5fa1c3), 0xc3d, 0x7f21a4c0f000, IpAddress::parse("192.0.2.1")};
  EXPECT_EQ(parse_perftest_key(sample), key);
  EXPECT_EQ(format_perftest_key(key), std::string(sample) + '\0');
}

RC_GTEST_PROP(PerftestKeys, ReadBack,
              (std::uint32_t qp, std::uint32_t rkey, std::uint64_t address)) {
  const QpKey key{Qpn{qp % Psn::modulus}, Psn(address), rkey, address,
                  IpAddress::parse("2001:db8::ff")};
  RC_ASSERT(parse_perftest_key(format_perftest_key(key)) == key);
  RC_ASSERT(parse_binary_perftest_key(format_binary_perftest_key(key)) == key);
}

TEST(PerftestKeys, ThatAreCutOrGarbledAreRefused) {
  for (std::size_t at = 0; at < sample.size(); ++at) {
    std::string garbled(sample);
    garbled[at] = 'z';
    EXPECT_FALSE(parse_perftest_key(garbled)) << at;
    EXPECT_FALSE(parse_perftest_key(sample.substr(0, at))) << at;
  }
}

}  // namespace
}  // namespace rocelab
