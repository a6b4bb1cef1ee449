#include "support/port_bench.hpp"
#include "wire/ethernet.hpp"

namespace rocelab::test {
namespace {

using testing::ElementsAre;

class Statistics : public Contract {
 protected:
  Qpn qp = bench.connect({.mtu = 4096, .acknowledge = true, .nak_gaps = true});
};
ROCELAB_ON_EVERY_ENGINE(Statistics);

TEST_P(Statistics, CountJunkWhichNeverWedgesThePipeline) {
  Random random(2);
  const Time start = bench.soon();
  Counters wanted;
  Time end;
  std::uint32_t psn = 0;
  for (std::uint64_t index = 0; index < seeds(600); ++index) {
    Frame frame = bench.frame_for(qp, write_only(psn));
    const std::int64_t kind = random.between(0, 5);
    if (kind == 0) frame = foreign_frame(random.between(1, 59), index);
    if (kind == 1)
      frame = foreign_frame(index % 50 == 0 ? 40'000 : random.between(9597, 9700), index);
    if (kind == 3) frame[random.between(54, std::ssize(frame) - 1)] ^= 0x40;
    if (kind == 4) frame = foreign_frame(random.between(60, 300), index);
    ++*std::array{&wanted.runts,    &wanted.giants,  &wanted.bad_fcs,
                  &wanted.bad_icrc, &wanted.foreign, &wanted.sent}[kind];
    psn += kind == 5 ? 1 : 0;
    ++wanted.received;
    wanted.received_bytes += std::min<std::size_t>(frame.size(), 32'768);
    end = peer.send(frame, start, kind == 2).last_bit;
  }
  bench.run_past(end + 20us);

  ASSERT_EQ(peer.received.size(), psn);
  EXPECT_EQ(peer.received.back().packet().psn, Psn(psn - 1));
  const Counters counters = port.counters();
  wanted.sent_bytes = 62 * wanted.sent;
  // The length of a giant past 32 KiB is not kept.
  EXPECT_GE(counters.received_bytes + 64 * wanted.giants, wanted.received_bytes);
  wanted.received_bytes = counters.received_bytes;
  EXPECT_EQ(counters, wanted);
}

TEST_P(Statistics, SeeCorruptAndMisplacedPayloads) {
  port.record({.check_payloads = true});
  Random random(6);
  Route tagged = PortBench::route(0, IpVersion::v6);
  tagged.vlan = 1;
  const std::array qps{qp, bench.connect({.route = tagged})};
  std::vector<bool> wanted;
  const Time start = bench.soon();
  Time end;
  for (std::uint32_t index = 0; index < 600; ++index) {
    const auto size = static_cast<std::uint16_t>(index < 590 ? 1 + index / 3 : 4096);
    const Packet packet{.opcode = index % 4 < 2 ? Opcode::send_only : Opcode::write_only_immediate,
                        .psn = Psn(random.next()),
                        .payload_bytes = size};
    const ParsedFrame good = must(parse_frame(bench.frame_for(qps[index % 2], packet)));
    // Some carry the data of the next packet, and some one wrong bit. The ICRC is right for each.
    Packet source = good.packet;
    if (index % 3 == 1 && size >= 4) source.psn = source.psn + 1;
    const Frame donor = build_frame(good.route, source);
    Frame payload(donor.begin() + static_cast<int>(payload_offset(good.route, packet.opcode)),
                  donor.end());
    if (index % 3 == 2)
      payload[random.between(0, size - 1)] ^= static_cast<std::uint8_t>(1U << random.between(0, 7));
    wanted.push_back(index % 3 == 2 || source != good.packet);
    end = peer.send(build_frame(good.route, good.packet, payload), start).last_bit;
  }
  bench.run_past(end + 5us);

  const std::vector<Record> records = bench.records(Direction::received);
  ASSERT_EQ(records.size(), wanted.size());
  for (std::size_t index = 0; index < wanted.size(); ++index)
    ASSERT_EQ(records[index].bad_payload, wanted[index]) << index;
  EXPECT_EQ(port.counters().bad_payloads, std::ranges::count(wanted, true));
}

TEST_P(Statistics, CoverWhatTheFiltersLeaveOut) {
  port.record({.sent = RecordFilter::unusual_and({PacketKind::nak}),
               .received = RecordFilter::unusual_and({})});
  const Time start = bench.soon();
  for (const std::uint32_t psn : {0, 1, 1, 2, 9})
    peer.send(bench.frame_for(qp, write_only(psn)), start);
  peer.send(foreign_frame(80), start);
  bench.run_past(start + 2us);

  std::vector<std::pair<std::uint64_t, std::uint32_t>> kept;
  for (const Direction direction : {Direction::received, Direction::sent}) {
    for (const Record& record : bench.records(direction))
      kept.emplace_back(record.number, must(record.packet).psn.value());
  }
  using testing::Pair;
  EXPECT_THAT(kept, ElementsAre(Pair(0, 1), Pair(1, 9), Pair(0, 3)));
  const Counters counters = port.counters();
  EXPECT_EQ(counters.received, 6U);
  EXPECT_EQ(counters.sent, 5U);
  EXPECT_EQ(counters.duplicates, 1U);
  EXPECT_EQ(counters.ahead, 1U);
}

TEST_P(Statistics, TimeRoundTripsWithoutRecords) {
  port.record({RecordFilter::nothing(), RecordFilter::nothing()});
  const std::array<Duration, 3> delays{40ns, 3us, 20ms};
  std::vector<Duration> trips;
  peer.on_frame = [&](const Witnessed& frame) {
    const Frame answer = bench.frame_for(qp, ack(frame.packet().psn.value()));
    trips.push_back(peer.send(answer, frame.last_bit + delays[trips.size() / 100]).last_bit -
                    frame.first_bit);
  };
  const Time start = bench.soon();
  port.start({.connection = qp, .messages = 210, .start = start, .pace = 20ns});
  bench.run_past(start + 21ms);
  peer.send(bench.frame_for(qp, ack(209)), bench.soon());
  bench.run_past(bench.soon() + 1us);

  const Histogram histogram = port.histogram(Latency::round_trip);
  ASSERT_EQ(histogram.total(), 210U);
  for (const std::size_t rank : {0, 99, 100, 199, 200, 209}) {
    const std::size_t bucket = histogram.quantile((static_cast<double>(rank) + 0.5) / 210);
    EXPECT_GE(trips[rank], histogram.low(bucket) - one_cycle) << rank;
    EXPECT_LE(trips[rank], histogram.high(bucket) + one_cycle) << rank;
  }
  EXPECT_EQ(port.counters().untimed, 1U);
  EXPECT_TRUE(bench.records(Direction::sent).empty());
}

TEST_P(Statistics, ShowHowLateFramesLeft) {
  const Time start = bench.soon(200);
  port.send(foreign_frame(9000), start);
  port.send(foreign_frame(60), start + 100ns);
  bench.run_past(start + 2us);

  const Histogram histogram = port.histogram(Latency::lateness);
  EXPECT_EQ(histogram.total(), 2U);
  EXPECT_EQ(histogram.count(0), 1U);
  const Duration late = peer.received.at(1).first_bit - start - 100ns;
  EXPECT_GE(late, histogram.low(histogram.quantile(1)) - one_cycle);
  EXPECT_LE(late, histogram.high(histogram.quantile(1)) + one_cycle);
  EXPECT_EQ(port.counters().late, 1U);
}

}  // namespace
}  // namespace rocelab::test
