#include "support/port_bench.hpp"
#include "wire/ethernet.hpp"

namespace rocelab::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class Trains : public Contract {
 protected:
  /// Messages of one packet.
  Train small(std::uint64_t messages, Pace pace = {}) {
    return {
        .connection = qp, .messages = messages, .message_size = {8}, .start = start, .pace = pace};
  }

  Qpn qp = bench.connect({.mtu = 256});
  Time start = bench.soon();
};
ROCELAB_ON_EVERY_ENGINE(Trains);

TEST_P(Trains, SegmentAndNumberMessagesAcrossTheWrap) {
  port.start({.connection = qp,
              .first_psn = Psn(0xfffffe),
              .messages = 2,
              .message_size = {600},
              .address = 0x1122334455667788,
              .rkey = 0x99aabbcc,
              .start = start});
  bench.run_past(start + 1us);

  ASSERT_THAT(psns_of(peer.received), ElementsAre(0xfffffe, 0xffffff, 0, 1, 2, 3));
  const std::array opcodes{Opcode::write_first, Opcode::write_middle, Opcode::write_last};
  for (std::size_t index = 0; index < 6; ++index) {
    const Packet packet = peer.received[index].packet();
    EXPECT_EQ(packet.opcode, opcodes[index % 3]);
    EXPECT_EQ(packet.payload_bytes, index % 3 == 2 ? 88 : 256);
    EXPECT_EQ(packet.ack_request, index % 3 == 2);
    EXPECT_EQ(packet.destination_qp, port.connection(qp).peer_qp);
  }
  EXPECT_EQ(peer.received[3].packet().reth, (Reth{0x1122334455667788, 0x99aabbcc, 600}));
}

TEST_P(Trains, KeepTheirGapWithoutDrift) {
  const Duration gap = 250'500 * Duration(1);
  port.start(small(2000, gap));
  bench.run_past(start + 2000 * gap);

  ASSERT_EQ(peer.received.size(), 2000U);
  for (std::int64_t index = 0; index < 2000; ++index) {
    ASSERT_TRUE(near(peer.received[index].first_bit, start + index * gap, one_cycle)) << index;
  }
}

TEST_P(Trains, KeepTheirWireRateOverUnequalFrames) {
  const Rate rate{37'500'000'000};
  port.start(
      {.connection = qp, .messages = 200, .message_size = {700}, .start = start, .pace = rate});
  bench.run_past(start + 50us);

  ASSERT_EQ(peer.received.size(), 600U);
  std::uint64_t bytes = 0;
  for (const Witnessed& frame : peer.received) {
    ASSERT_TRUE(near(frame.first_bit, start + rate.time_of(bytes), one_cycle));
    bytes += ethernet::wire_bytes(frame.bytes.size());
  }
}

TEST_P(Trains, FillTheWireByDefault) {
  port.start({.connection = qp, .messages = 100, .message_size = {1000}, .start = start});
  bench.run_past(start + 20us);

  ASSERT_EQ(peer.received.size(), 400U);
  std::uint64_t bytes = 0;
  for (const Witnessed& frame : peer.received) {
    ASSERT_TRUE(near(frame.first_bit, start + port.rate().time_of(bytes), one_cycle));
    bytes += ethernet::wire_bytes(frame.bytes.size());
  }
}

TEST_P(Trains, StallAtTheWindowUntilAnAck) {
  Train train = small(10);
  train.window = 3;
  port.start(train);
  const Witnessed opening = peer.send(bench.frame_for(qp, ack(1)), start + 5us);
  bench.run_past(start + 10us);

  ASSERT_THAT(psns_of(peer.received), ElementsAre(0, 1, 2, 3, 4));
  EXPECT_TRUE(
      near(peer.received[3].first_bit, opening.last_bit + Reflexes::window_delay, 2 * one_cycle));
}

TEST_P(Trains, DoNotCloseTheWindowOnAStaleAck) {
  Train train = small(10, Duration(1us));
  train.window = 4;
  port.start(train);
  peer.send(bench.frame_for(qp, ack(2)), start + 2200ns);
  peer.send(bench.frame_for(qp, ack(0)), start + 2400ns);
  bench.run_past(start + 20us);

  EXPECT_THAT(psns_of(peer.received), ElementsAre(0, 1, 2, 3, 4, 5, 6));
}

TEST_P(Trains, CountADepthInWholeMessages) {
  port.start({.connection = qp, .messages = 5, .message_size = {768}, .start = start, .depth = 2});
  peer.send(bench.frame_for(qp, ack(1)), start + 3us);
  bench.run_past(start + 5us);
  EXPECT_EQ(peer.received.size(), 6U);

  peer.send(bench.frame_for(qp, ack(2)), bench.soon());
  bench.run_past(bench.soon() + 2us);
  EXPECT_EQ(peer.received.size(), 9U);
}

TEST_P(Trains, AskForPeriodicAcks) {
  port.start({.connection = qp,
              .first_psn = Psn(1),
              .message_size = {2560},
              .start = start,
              .ack_every = 4});
  bench.run_past(start + 2us);

  std::vector<Witnessed> asking = peer.received;
  std::erase_if(asking, [](const Witnessed& frame) { return !frame.packet().ack_request; });
  EXPECT_THAT(psns_of(asking), ElementsAre(4, 8, 10));
}

TEST_P(Trains, RewindAndStopAtTheStatedTimes) {
  const TrainId id = port.start(
      {.connection = qp, .messages = 9, .message_size = {768}, .start = start, .pace = 1us});
  port.rewind(id, 1, start + 4500ns);
  port.stop(id, start + 7500ns);
  bench.run_past(start + 30us);

  ASSERT_THAT(psns_of(peer.received), ElementsAre(0, 1, 2, 3, 4, 1, 2, 3));
  EXPECT_TRUE(near(peer.received[5].first_bit, start + 5us, one_cycle));
  EXPECT_EQ(peer.received[5].bytes, peer.received[1].bytes);
  EXPECT_EQ(peer.received[7].bytes, peer.received[3].bytes);
}

TEST_P(Trains, RewindAfterTheirEnd) {
  const TrainId id = port.start(small(3));
  port.rewind(id, 2, start + 100ms);
  bench.run_past(start + 101ms);

  ASSERT_THAT(psns_of(peer.received), ElementsAre(0, 1, 2, 2));
  EXPECT_TRUE(near(peer.received[3].first_bit, start + 100ms, one_cycle));
}

TEST_P(Trains, AtLineRateShareTheWireEvenly) {
  const Qpn other = bench.connect({.mtu = 256});
  start = bench.soon();
  for (const Qpn each : {qp, other}) {
    port.start({.connection = each, .messages = 1000, .message_size = {256}, .start = start});
  }
  bench.run_past(start + 80us);

  ASSERT_EQ(peer.received.size(), 2000U);
  const auto of_first =
      std::ranges::count_if(std::span(peer.received).first(1000), [&](const auto& frame) {
        return frame.packet().destination_qp == port.connection(qp).peer_qp;
      });
  EXPECT_NEAR(static_cast<double>(of_first), 500, 20);
}

TEST_P(Trains, ReuseTheSlotsOfStoppedOnes) {
  for (std::uint32_t round = 0; round < 3; ++round) {
    std::vector<TrainId> ids;
    start = bench.soon(500);
    for (std::uint32_t index = 0; index < 400; ++index) {
      Train train = small(1);
      train.first_psn = Psn(round * 400 + index);
      train.start += index * 100ns;
      ids.push_back(port.start(train));
    }
    bench.run_past(start + 40us);
    for (const TrainId id : ids) port.stop(id, bench.loop().now());
  }
  const std::vector<std::uint32_t> psns = psns_of(peer.received);
  ASSERT_EQ(psns.size(), 1200U);
  for (std::uint32_t index = 0; index < 1200; ++index) ASSERT_EQ(psns[index], index);
}

TEST_P(Trains, ThatAreTooManyOrTooFastAreRefused) {
  EXPECT_THAT(error_of([&] { port.start(small(1, Duration(1ns))); }),
              HasSubstr("faster than the link"));
  for (std::size_t index = 0; index < Port::max_trains; ++index) port.start(small(1));
  EXPECT_THAT(error_of<RunError>([&] { port.start(small(1)); }), HasSubstr("at most 1024 trains"));
}

TEST_P(Trains, ThatStartInThePastAreFlaggedLate) {
  bench.loop().run_until(start + 1us);
  port.start(small(1));
  Train punctual = small(1);
  punctual.start = bench.soon();
  port.start(punctual);
  bench.run_past(punctual.start);

  const std::vector<Record> sent = bench.records(Direction::sent);
  ASSERT_EQ(sent.size(), 2U);
  EXPECT_TRUE(sent[0].late);
  EXPECT_FALSE(sent[1].late);
}

}  // namespace
}  // namespace rocelab::test
