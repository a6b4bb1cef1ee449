#include "wire/frame.hpp"

#include <fstream>
#include <sstream>

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "common/random.hpp"
#include "support/checks.hpp"
#include "support/packets.hpp"
#include "support/shell.hpp"
#include "wire/capture/reader.hpp"
#include "wire/cm.hpp"
#include "wire/frame_template.hpp"
#include "wire/neighbour.hpp"

namespace rocelab::test {
namespace {

IpAddress host_address(std::uint16_t number, IpVersion version) {
  return IpAddress::parse(version == IpVersion::v6
                              ? fmt::format("2001:db8::{:x}", number)
                              : fmt::format("198.18.{}.{}", number / 256, number % 256));
}

std::pair<Route, Packet> draw(std::uint64_t seed) {
  Random random(seed);
  const auto version = static_cast<IpVersion>(random.between(0, 1));
  Route route{.source_mac = Mac{random.next() >> 16},
              .destination_mac = Mac{random.next() >> 16},
              .source = host_address(static_cast<std::uint8_t>(random.next()), version),
              .destination = host_address(7, version),
              .udp_source_port = static_cast<std::uint16_t>(random.next())};
  if (random.between(0, 1) == 1) route.vlan = static_cast<std::uint16_t>(random.next());
  return {route, random_packet(random, static_cast<std::uint16_t>(random.between(0, 4096)))};
}

bool is_intact(Octets frame) {
  const std::optional<ParsedFrame> parsed = parse_frame(frame);
  return parsed && parsed->icrc_ok;
}

RC_GTEST_PROP(WireFormat, ParsingUndoesBuilding, (std::uint64_t seed)) {
  const auto [route, packet] = draw(seed);
  const Frame frame = build_frame(route, packet);
  const ParsedFrame parsed = must(parse_frame(frame));
  RC_ASSERT(parsed.route == route && parsed.packet == packet && parsed.icrc_ok);
  RC_ASSERT(holds_pattern(frame, parsed));
}

RC_GTEST_PROP(WireFormat, APatchedIcrcEqualsOneMadeAnew, (std::uint64_t seed)) {
  auto [route, packet] = draw(seed);
  IcrcPatches patches;
  const FrameTemplate frame_template(route, packet, patches);
  Random random(~seed);
  for (int count = 0; count < 16; ++count) {
    packet.psn = Psn(random.next());
    packet.ack_request = random.between(0, 1) == 1;
    RC_ASSERT(frame_template.frame(FrameTemplate::word_of(packet.psn, packet.ack_request)) ==
              build_frame(route, packet, blank_payload()));
  }
}

RC_GTEST_PROP(WireFormat, TheIcrcIgnoresWhatRoutersChange, (std::uint64_t seed)) {
  const auto [route, packet] = draw(seed);
  Frame frame = build_frame(route, packet);
  const std::size_t ip = route.vlan ? 18 : 14;
  const bool v4 = route.source.version() == IpVersion::v4;
  frame[0] ^= 0xff;
  frame[ip + 1] ^= 0xff;
  frame[ip + (v4 ? 8 : 7)] -= 1;
  RC_ASSERT(is_intact(frame));
}

RC_GTEST_PROP(WireFormat, TheIcrcCatchesAnyBitAfterTheQpn, (std::uint64_t seed)) {
  const auto [route, packet] = draw(seed);
  Frame frame = build_frame(route, packet);
  const int qpn = (route.vlan ? 18 : 14) + (route.source.version() == IpVersion::v4 ? 20 : 40) + 13;
  Random random(~seed);
  frame[random.between(qpn, std::ssize(frame) - 3)] ^=
      static_cast<std::uint8_t>(1U << random.between(0, 7));
  RC_ASSERT(!is_intact(frame));
}

RC_GTEST_PROP(WireFormat, ACutFrameIsNotRoce, (std::uint64_t seed)) {
  const auto [route, packet] = draw(seed);
  Frame frame = build_frame(route, packet);
  frame.resize(Random(~seed).between(0, std::ssize(frame) - 3));
  RC_ASSERT(!parse_frame(frame));
}

RC_GTEST_PROP(WireFormat, NeighbourMessagesReadBackUnlessCut,
              (bool reply, bool v6, bool tagged, std::uint16_t number)) {
  const IpVersion version = v6 ? IpVersion::v6 : IpVersion::v4;
  const NeighbourMessage message{.reply = reply,
                                 .vlan = tagged ? std::optional(number) : std::nullopt,
                                 .sender_mac = Mac{0x020304050607},
                                 .sender_ip = host_address(10, version),
                                 .target_mac = Mac{reply ? 0x020000000001U : 0},
                                 .target_ip = host_address(number, version)};
  const Frame frame = build_neighbour_message(message);
  RC_ASSERT(parse_neighbour_message(frame) == message);
  RC_ASSERT(((frame[0] & 1) == 0) == reply);
  RC_ASSERT(!parse_neighbour_message(Octets(frame).first(number % 42)));
}

RC_GTEST_PROP(WireFormat, CmRequestsReadBackUnlessDamaged,
              (std::uint32_t number, std::uint8_t octet)) {
  const Route route{.source = host_address(10, IpVersion::v4),
                    .destination = host_address(1, IpVersion::v4)};
  const CmMessage request{.transaction = std::uint64_t{number} << 20,
                          .own_id = number,
                          .qp = Qpn{number >> 8},
                          .starting_psn = Psn(~number),
                          .reads = octet,
                          .guid = number * std::uint64_t{number},
                          .port = static_cast<std::uint16_t>(number),
                          .mtu = 256U << (octet % 5),
                          .traffic_class = octet,
                          .timeout_code = static_cast<std::uint8_t>(octet % 32)};
  Frame frame = build_cm(route, 0, request);
  RC_ASSERT(must(parse_cm(frame)).message == request);
  frame[62 + octet] ^= 1;
  RC_ASSERT(!parse_cm(frame));
}

TEST(WireFormat, RnrCodesGiveTheirWaits) {
  for (const auto& [code, wait] : {std::pair<std::uint8_t, Duration>{1, 10us},
                                   {3, 30us},
                                   {12, 640us},
                                   {31, 491'520us},
                                   {0, 655'360us}})
    EXPECT_EQ(Aeth{static_cast<std::uint8_t>(Aeth::rnr_nak | code)}.rnr_wait(), wait);
}

/// RoCEv2 frames, and those of them whose ICRC agrees.
std::pair<std::size_t, std::size_t> check_icrcs(const std::string& path) {
  std::pair<std::size_t, std::size_t> counts;
  read_captures({path}, [&](const CapturedFrame& frame) {
    counts.first += parse_frame(frame.bytes) ? 1 : 0;
    counts.second += is_intact(frame.bytes) ? 1 : 0;
  });
  return counts;
}

/// `expected.tsv` starts each row with a file, its frames, its RoCEv2 frames and its good ICRCs.
void check_captures(const std::string& folder) {
  std::ifstream table(folder + "/expected.tsv");
  std::string row;
  std::getline(table, row);
  std::size_t checked = 0;
  while (std::getline(table, row)) {
    std::filesystem::path file;
    std::size_t frames = 0;
    std::pair<std::size_t, std::size_t> expected;
    std::istringstream(row) >> file >> frames >> expected.first >> expected.second;
    EXPECT_EQ(check_icrcs(folder / file), expected) << file;
    checked += expected.second;
  }
  EXPECT_GT(checked, 0U) << "no frames in " << folder;
  std::printf("The ICRC agrees with %zu frames in %s\n", checked, folder.c_str());
}

TEST(WireFormat, TheIcrcAgreesWithSoftRoce) { check_captures(source_path("tests/data/softroce")); }

TEST(WireFormat, TheIcrcAgreesWithOtherPeoplesCaptures) {
  // Their licences keep them out of the repository.
  const std::string folder = source_path("../shared/data/captures");
  if (!std::filesystem::exists(folder)) GTEST_SKIP() << "there are no captures in " << folder;
  check_captures(folder);
}

}  // namespace
}  // namespace rocelab::test
