#include "wire/capture/dissect.hpp"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "support/captures.hpp"

namespace rocelab::test {
namespace {

Frame operator+(Frame front, const Frame& back) {
  append(front, back);
  return front;
}

Frame from_hex(std::string_view text) {
  Frame bytes;
  for (std::size_t at = 0; at < text.size(); at += text[at] == ' ' ? 1 : 2) {
    if (text[at] != ' ')
      bytes.push_back(
          static_cast<std::uint8_t>(std::stoi(std::string(text.substr(at, 2)), nullptr, 16)));
  }
  return bytes;
}

Frame tail(const Frame& frame, std::ptrdiff_t from) { return {frame.begin() + from, frame.end()}; }

Frame in_ip(std::uint8_t protocol, const Frame& body, std::uint8_t traffic_class = 0) {
  return from_hex(fmt::format("020000000001 020000000002 0800 45{:02x} {:04x} 0000 4000 40{:02x} "
                              "0000 0a000001 0a000002",
                              traffic_class, 20 + body.size(), protocol)) +
         body;
}

Frame in_vxlan(const Frame& frame, std::uint8_t traffic_class = 0) {
  return in_ip(
      17,
      from_hex(fmt::format("c000 12b5 {:04x} 0000 08000000 00002a00", 16 + frame.size())) + frame,
      traffic_class);
}

Frame in_erspan_2(const Frame& frame, std::size_t number) {
  return in_ip(47, from_hex(fmt::format("1000 88be {:08x} 10000001 00000000", number)) + frame);
}

Frame in_udp(std::uint16_t port, const Frame& body) {
  return in_ip(17, from_hex(fmt::format("c000 {:04x} {:04x} 0000", port, 8 + body.size())) + body);
}

bool is_ipv6(const Frame& frame) { return frame[12] == 0x86; }

struct Wrapping {
  const char* name;
  LinkType link;
  std::function<Frame(const Frame&)> wrap;
  /// Whether tshark 4.0 finds the packet with its default settings.
  bool is_known_to_wireshark = true;
};

std::vector<Wrapping> wrappings() {
  using enum LinkType;
  const auto gre = [](const char* header) {
    return [header](const Frame& frame) { return in_ip(47, from_hex(header) + frame); };
  };
  const auto headed = [](const char* header, std::ptrdiff_t from) {
    return [header, from](const Frame& frame) { return from_hex(header) + tail(frame, from); };
  };
  return {
      {"FCS", ethernet, [](const Frame& frame) { return frame + from_hex("deadbeef"); }},
      {"VLAN", ethernet, headed("020000000001 020000000002 8100 6064", 12)},
      {"QinQ", ethernet, headed("020000000001 020000000002 88a8 0007 8100 6064", 12)},
      {"ERSPAN I", ethernet, gre("0000 88be")},
      {"ERSPAN II", ethernet, gre("1000 88be 00000005 10000001 00000000")},
      {"ERSPAN III", ethernet, gre("0000 22eb 20000001 00000000 00000000")},
      {"ERSPAN III with a subheader", ethernet,
       gre("1000 22eb 00000005 20000001 00000000 00000001 0c000000 00000000")},
      {"VXLAN", ethernet, [](const Frame& frame) { return in_vxlan(frame); }},
      {"VXLAN in ERSPAN", ethernet,
       [](const Frame& frame) { return in_erspan_2(in_vxlan(frame), 1); }},
      {"NVIDIA's GRE mirror", ethernet,
       gre("0000 8949 00000000 00000000 00000000 00000000 00000000 0000"), false},
      {"Arista's 64-bit timestamp", ethernet,
       headed("020000000001 020000000002 d28b 0001 0010 0102030405060708", 12)},
      {"Arista's 48-bit timestamp", ethernet,
       headed("020000000001 020000000002 d28b 0001 0120 010203040506 8100 0007", 12)},
      {"VN-Tag", ethernet, headed("020000000001 020000000002 8926 80010002", 12)},
      {"E-Tag", ethernet, headed("020000000001 020000000002 893f 000000010000", 12)},
      {"Geneve with an option", ethernet,
       [](const Frame& frame) {
         return in_udp(6081, from_hex("0200 6558 00002a00 ffff0101 00000000") + frame);
       }},
      {"two MPLS labels", ethernet, headed("020000000001 020000000002 8847 00064040 000c8140", 14)},
      {"an MPLS pseudowire", ethernet,
       headed("020000000001 020000000002 8847 000c8140 00000000", 0), false},
      {"MPLS in UDP", ethernet,
       [](const Frame& frame) { return in_udp(6635, from_hex("000c8140") + tail(frame, 14)); }},
      {"IP in IP", ethernet,
       [](const Frame& frame) { return in_ip(is_ipv6(frame) ? 41 : 4, tail(frame, 14)); }},
      {"SRv6", ethernet,
       [](const Frame& frame) {
         const Frame address = from_hex("fd000000 00000000 00000000 00000001");
         return from_hex(fmt::format("020000000001 020000000002 86dd 60000000 {:04x} 2b40",
                                     frame.size() + 10)) +
                address + address +
                from_hex(is_ipv6(frame) ? "29020400 00000000" : "04020400 00000000") + address +
                tail(frame, 14);
       }},
      {"cooked", linux_cooked, headed("0000 0001 0006 0200000000020000", 12)},
      {"cooked 2", linux_cooked_2,
       [](const Frame& frame) {
         return Frame{frame[12], frame[13]} +
                from_hex("0000 00000002 0001 00 06 0200000000020000") + tail(frame, 14);
       }},
      {"raw IP", raw_ip, headed("", 14)},
      {"ERF", erf, headed("0000000000000000 02 04 0000 0000 0000 0000", 0)},
      {"ibdump's ERF", erf, headed("0000000000000000 02 04 0000 0000 0000", 0)}};
}

TEST(Dissection, FindsTheSameInEveryWrapping) {
  for (const char* name : {"loss_write_middle.b", "ipv6_write_bw"}) {
    const Frames plain = frames_of({softroce_capture(name)});
    const analysis::Analysis wanted = analysis_of(plain);
    ASSERT_GT(wanted.icrc.ok, 40U);
    for (const auto& [wrapping, link, wrap, is_known] : wrappings()) {
      Frames frames = plain;
      for (Stamped& frame : frames) frame.bytes = wrap(frame.bytes);
      const analysis::Analysis found = analysis_of(frames, link);
      EXPECT_EQ(found.icrc.ok, wanted.icrc.ok) << wrapping;
      EXPECT_EQ(found.totals.retransmitted, wanted.totals.retransmitted) << wrapping;
      EXPECT_EQ(findings_of(found), findings_of(wanted)) << wrapping;
      EXPECT_EQ(found.connections.at(0).pairing, analysis::Pairing::perftest) << wrapping;
    }
  }
}

TEST(Dissection, WrapsAsWiresharkReads) {
  const Scratch scratch;
  const Frames plain = frames_of({softroce_capture("loss_write_middle.b")});
  Frames frames;
  for (const auto& [wrapping, link, wrap, is_known] : wrappings()) {
    if (link == LinkType::ethernet && is_known) frames.push_back({1s, wrap(plain.at(33).bytes)});
  }
  const Finished read = execute({"tshark", "-r", write_pcap(scratch.path("all.pcap"), frames), "-T",
                                 "fields", "-e", "infiniband.bth.psn"});
  std::string wanted;
  for (std::size_t index = 0; index < frames.size(); ++index)
    wanted += fmt::format("{}\n", plain[33].packet().psn.value());
  EXPECT_EQ(read.out, wanted);
}

TEST(Dissection, TakesAMarkOnATunnelForThePackets) {
  const Frame inner = frames_of({softroce_capture("loss_write_middle.b")}).at(33).bytes;
  EXPECT_EQ(analysis_of({{0s, in_vxlan(inner, ecn::congested)}}).totals.ce_marked, 1U);
  EXPECT_EQ(analysis_of({{0s, in_vxlan(inner, ecn::capable)}}).totals.ce_marked, 0U);
  EXPECT_EQ(analysis_of({{0s, in_ip(4, tail(inner, 14), ecn::congested)}}).totals.ce_marked, 1U);
}

TEST(Dissection, CountsWhatErspanNumbersShowToBeMissing) {
  Frames frames = frames_of({softroce_capture("ipv6_write_bw")});
  for (std::size_t index = 0; index < frames.size(); ++index)
    frames[index].bytes = in_erspan_2(frames[index].bytes, index);
  frames.erase(frames.begin() + 40, frames.begin() + 43);
  std::swap(frames[5].bytes, frames[6].bytes);
  EXPECT_EQ(analysis_of(frames).capture.dropped_by_mirror, 3U);
}

TEST(Dissection, NamesWhatItDoesNotSupport) {
  const Frame v1 = from_hex("020000000001 020000000002 8915") + Frame(60);
  const analysis::Analysis roce_v1 = analysis_of({{0s, v1}, {1s, v1}});
  EXPECT_EQ(roce_v1.unsupported.roce_v1, 2U);
  EXPECT_THAT(roce_v1.warnings, testing::Contains(testing::HasSubstr("RoCE v1")));
  const Frame native = from_hex("0000000000000000 15 04 0000 0000 0000") + Frame(40);
  EXPECT_EQ(analysis_of({{0s, native}}, LinkType::erf).unsupported.infiniband, 1U);
  EXPECT_EQ(analysis_of({{0s, Frame(40)}}, LinkType::infiniband).unsupported.infiniband, 1U);
  EXPECT_EQ(analysis_of({{0s, Frame(40)}}, LinkType{105}).unsupported.link_type, 1U);
}

TEST(Dissection, LeavesACaptureWithoutRoceUndecidedAndCountsWhatItHolds) {
  const Frame body(60);
  Frame mrc = in_udp(roce_udp_port, body);
  mrc[42] = 0xc6;
  const Scratch scratch;
  const Frames frames{{0s, in_udp(4793, body)},
                      {1s, in_udp(4793, body)},
                      {2s, in_udp(4971, body)},
                      {3s, mrc},
                      {4s, in_ip(47, from_hex("0000 1234") + body)},
                      {5s, from_hex("020000000001 020000000002 88e5") + body}};
  const Finished finished = rocelab({"analyze", write_pcap(scratch.path("other.pcap"), frames)});
  EXPECT_EQ(finished.status, 3);
  for (const char* part : {"2 of UDP port 4793 (Ultra Ethernet)", "1 of UDP port 4971 (MRC)",
                           "1 of MRC", "1 of GRE type 0x1234", "1 of EtherType 0x88e5 (MACsec)"})
    EXPECT_THAT(finished.out, testing::HasSubstr(part));
}

RC_GTEST_PROP(Dissection, OfACutFrameNeverContradictsThatOfTheWhole, ()) {
  static const Frames frames = frames_of({softroce_capture("rping")});
  const Wrapping wrapping = wrappings().at(*rc::gen::inRange<std::size_t>(1, wrappings().size()));
  const Frame plain = frames.at(*rc::gen::inRange<std::size_t>(0, frames.size())).bytes;
  const Frame whole = wrapping.wrap(plain);
  const Frame cut(whole.begin(),
                  whole.begin() + *rc::gen::resize(
                                      100, rc::gen::inRange<std::ptrdiff_t>(0, std::ssize(whole))));
  const Dissection found =
      dissect({{}, cut, static_cast<std::uint32_t>(whole.size()), wrapping.link});
  RC_ASSERT(found.icrc == Dissection::Icrc::unchecked);
  if (found.kind == Dissection::Kind::roce && !found.headers_truncated)
    RC_ASSERT(found.packet == must(parse_frame(plain)).packet);
}

}  // namespace
}  // namespace rocelab::test
