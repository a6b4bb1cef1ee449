#include "testbed/real/switch_detector.hpp"

#include "support/checks.hpp"
#include "support/shell.hpp"
#include "wire/capture/pcap.hpp"
#include "wire/echo.hpp"
#include "wire/neighbour.hpp"

namespace rocelab::test {
namespace {

constexpr Mac own_mac{0x0200'0000'0001};
constexpr Mac other_mac{0x0200'0000'00aa};

Frame lldp_from(Mac source) {
  Frame frame;
  append_big_endian(frame, 0x0180'c200'000e, 6);
  append_big_endian(frame, number_of(source), 6);
  append_big_endian(frame, 0x88cc, 2);
  frame.resize(60);
  return frame;
}

Frame arp_reply_of(const IpAddress& host) {
  return build_neighbour_message(
      {.reply = true, .sender_mac = own_mac, .sender_ip = host, .target_ip = host});
}

TEST(SwitchDetector, OnlyAHostsTtlJustBelowAnInitialOneIsASign) {
  for (const auto& [address, ttl_at] : {std::pair{"192.0.2.1", 22}, {"2001:db8::1", 21}}) {
    const IpAddress host = IpAddress::parse(address);
    for (const auto& [ttl, is_lowered] : {std::pair{1, false},
                                          {63, true},
                                          {64, false},
                                          {126, true},
                                          {128, false},
                                          {254, true},
                                          {255, false}}) {
      Frame frame = build_echo_request({.source = host, .destination = host});
      frame[ttl_at] = static_cast<std::uint8_t>(ttl);
      SwitchDetector own({host}, true);
      SwitchDetector strangers({IpAddress::parse("192.0.2.99")}, true);
      own.see(frame);
      strangers.see(frame);
      EXPECT_EQ(own.evidence().has_value(), is_lowered) << address << " " << ttl;
      EXPECT_FALSE(strangers.evidence());
    }
  }
}

TEST(SwitchDetector, LldpCountsOnceItIsKnownNotToBeTheHosts) {
  const IpAddress host = IpAddress::parse("192.0.2.1");
  for (const auto& [source, heeds_lldp, is_sign] :
       {std::tuple{own_mac, true, false}, {other_mac, true, true}, {other_mac, false, false}}) {
    SwitchDetector signs({host}, heeds_lldp);
    signs.see(lldp_from(source));
    EXPECT_FALSE(signs.evidence());
    signs.see(arp_reply_of(host));
    EXPECT_EQ(signs.evidence().has_value(), is_sign);
  }
}

TEST(SwitchDetector, WiresharkFindsThePingsChecksumsGood) {
  const Scratch scratch;
  PcapWriter file(scratch.path("pings.pcap"));
  for (const auto& [from, to] :
       {std::pair{"192.0.2.10", "192.0.2.1"}, {"2001:db8::10", "2001:db8::1"}})
    file.write(Time(), build_echo_request(
                           {own_mac, other_mac, 7, IpAddress::parse(from), IpAddress::parse(to)}));
  file.commit();
  const std::string good =
      "(ip.checksum.status == 1 && icmp.type == 8 && icmp.checksum.status == 1) || "
      "(icmpv6.type == 128 && icmpv6.checksum.status == 1)";
  EXPECT_EQ(execute({"tshark", "-r", scratch.path("pings.pcap"), "-o", "ip.check_checksum:TRUE",
                     "-Y", good, "-T", "fields", "-e", "frame.number"})
                .out,
            "1\n2\n");
}

}  // namespace
}  // namespace rocelab::test
