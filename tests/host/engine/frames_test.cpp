#include "support/port_bench.hpp"
#include "wire/ethernet.hpp"

namespace rocelab::test {
namespace {

class Frames : public Contract {
 protected:
  /// One connection for each of IPv4 and IPv6, untagged and tagged.
  std::vector<Qpn> connect_every_way() {
    std::vector<Qpn> qps;
    for (const IpVersion version : {IpVersion::v4, IpVersion::v6}) {
      Route route = PortBench::route(0, version);
      qps.push_back(bench.connect({.route = route, .mtu = 4096}));
      route.vlan = 0x6064;
      qps.push_back(bench.connect({.route = route, .traffic_class = 0xfe, .mtu = 4096}));
    }
    return qps;
  }
};
ROCELAB_ON_EVERY_ENGINE(Frames);

TEST_P(Frames, SentAreByteExactAtEveryLength) {
  std::vector<std::pair<Qpn, Packet>> wanted;
  for (const Qpn qp : connect_every_way()) {
    const Connection& connection = port.connection(qp);
    Time start = bench.soon(200);
    for (unsigned size = 0; size <= 4096; size += size < 140 ? 1 : 989) {
      const Verb verb = size % 3 == 0 ? Verb::send : Verb::write;
      Packet packet{.opcode = opcode_of(verb, true, true),
                    .destination_qp = connection.peer_qp,
                    .psn = Psn(std::uint64_t{size} * 4099),
                    .ack_request = true,
                    .traffic_class = connection.traffic_class,
                    .payload_bytes = static_cast<std::uint16_t>(size)};
      if (verb == Verb::write) packet.reth.length = size;
      wanted.emplace_back(qp, packet);
      port.start({.connection = qp,
                  .verb = verb,
                  .first_psn = packet.psn,
                  .message_size = {size},
                  .start = start += 400ns});
    }
    bench.run_past(start);
  }

  const std::vector<Record> records = bench.records(Direction::sent);
  ASSERT_EQ(peer.received.size(), wanted.size());
  ASSERT_EQ(records.size(), wanted.size());
  for (std::size_t index = 0; index < wanted.size(); ++index) {
    const auto& [qp, packet] = wanted[index];
    ASSERT_EQ(peer.received[index].bytes, build_frame(port.connection(qp).route, packet)) << index;
    ASSERT_EQ(records[index].packet, packet);
    ASSERT_EQ(records[index].connection, qp);
    ASSERT_TRUE(near(records[index].first_bit, peer.received[index].first_bit, one_cycle));
  }
}

TEST_P(Frames, ReceivedAreParsedCheckedAndStamped) {
  Random random(5);
  std::vector<Witnessed> sent;
  const std::vector<Qpn> qps = connect_every_way();
  Time time = bench.soon();
  for (const Qpn qp : qps) {
    for (std::uint16_t size = 0; size < 200; ++size) {
      Frame frame = bench.frame_for(qp, random_packet(random, size));
      if (size % 5 == 4) frame[frame.size() - 5] ^= 0x10;
      sent.push_back(peer.send(frame, time += Duration(random.between(0, 40'000))));
    }
  }
  bench.run_past(sent.back().last_bit + 10us);

  const std::vector<Record> records = bench.records(Direction::received);
  ASSERT_EQ(records.size(), sent.size());
  for (std::size_t index = 0; index < sent.size(); ++index) {
    const Record& record = records[index];
    ASSERT_EQ(record.number, index);
    ASSERT_EQ(record.packet, sent[index].packet()) << index;
    ASSERT_EQ(record.bad_icrc, index % 5 == 4) << index;
    ASSERT_EQ(record.length, sent[index].bytes.size());
    ASSERT_TRUE(near(record.first_bit, sent[index].first_bit, one_cycle));
    ASSERT_TRUE(near(record.last_bit, sent[index].last_bit, one_cycle));
  }
}

TEST_P(Frames, RawLeaveWholeAndOnTime) {
  const Time start = bench.soon(300);
  const std::vector<std::size_t> lengths{14, 60, 63, 64, 65, 128, 129, 1514, ethernet::longest};
  for (std::size_t index = 0; index < lengths.size(); ++index) {
    port.send(foreign_frame(lengths[index]), start + static_cast<int>(index) * 1us);
  }
  bench.run_past(start + 12us);

  ASSERT_EQ(peer.received.size(), lengths.size());
  for (std::size_t index = 0; index < lengths.size(); ++index) {
    Frame padded = foreign_frame(lengths[index]);
    padded.resize(std::max(padded.size(), ethernet::shortest));
    EXPECT_EQ(peer.received[index].bytes, padded);
    EXPECT_TRUE(
        near(peer.received[index].first_bit, start + static_cast<int>(index) * 1us, one_cycle));
  }
}

TEST_P(Frames, ForeignAreKeptWhole) {
  const Qpn qp = bench.connect();
  const Time start = bench.soon();
  for (const std::size_t length : {60, 64, 65, 1514, 9000}) peer.send(foreign_frame(length), start);
  const Frame roce = bench.frame_for(qp, write_only(0));
  peer.send(roce, start);
  bench.run_past(start + 5us);
  port.record({.whole_frames = true});
  peer.send(roce, bench.soon());
  bench.run_past(bench.soon() + 1us);

  const std::vector<Record> records = bench.records(Direction::received);
  ASSERT_EQ(records.size(), 7U);
  for (std::size_t index = 0; index < 5; ++index) {
    EXPECT_EQ(records[index].bytes, foreign_frame(records[index].length));
    EXPECT_FALSE(records[index].packet);
  }
  EXPECT_TRUE(records[5].bytes.empty());
  EXPECT_EQ(records[6].bytes, roce);
}

TEST_P(Frames, MangledAreJudgedAsTheHostsParserJudgesThem) {
  Random random(9);
  const std::vector<Qpn> qps = connect_every_way();
  std::vector<Witnessed> sent;
  Time time = bench.soon();
  for (std::size_t index = 0; index < seeds(1500); ++index) {
    Frame frame = bench.frame_for(qps[index % 4], write_only(0));
    frame[random.between(12, 75)] ^= static_cast<std::uint8_t>(1U << random.between(0, 7));
    if (index % 7 == 0) frame.resize(random.between(1, 140));
    sent.push_back(peer.send(frame, time += 50ns));
  }
  bench.run_past(time + 10us);

  const std::vector<Record> records = bench.records(Direction::received);
  ASSERT_EQ(records.size(), sent.size());
  for (std::size_t index = 0; index < sent.size(); ++index) {
    std::optional<ParsedFrame> parsed = parse_frame(sent[index].bytes);
    // The RTL's records have no MigReq bit.
    if (parsed && (GetParam() == Engine::rtl || GetParam() == Engine::xrt))
      parsed->packet.migreq0 = false;
    ASSERT_EQ(records[index].packet, parsed ? std::optional(parsed->packet) : std::nullopt)
        << index;
    ASSERT_EQ(records[index].bad_icrc, parsed && !parsed->icrc_ok) << index;
  }
}

}  // namespace
}  // namespace rocelab::test
