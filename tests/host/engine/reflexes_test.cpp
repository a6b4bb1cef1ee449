#include "support/port_bench.hpp"

namespace rocelab::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class Answers : public Contract {
 protected:
  Answers() {
    port.arm({.ack_delay = 1us, .nak_delay = 2us, .cnp_delay = 3us, .cnp_interval = 10us});
  }

  /// One packet every 5 us, so that each is answered before the next.
  Witnessed request(const Packet& packet) { return peer.send(bench.frame_for(qp, packet), next()); }
  Time next() { return time = std::max(time + 5us, bench.soon()); }
  void finish() { bench.run_past(next()); }

  Qpn qp = bench.connect(
      {.expected_psn = Psn(0xffffff), .acknowledge = true, .nak_gaps = true, .notify_marks = true});
  Time time;
};
ROCELAB_ON_EVERY_ENGINE(Answers);

TEST_P(Answers, AckWhatAsksAndCountMessages) {
  request({.opcode = Opcode::send_first, .psn = Psn(0xffffff), .payload_bytes = 1024});
  const Witnessed asking = request({.opcode = Opcode::send_last, .ack_request = true});
  request(write_only(1));
  finish();

  ASSERT_THAT(psns_of(peer.received), ElementsAre(0, 1));
  EXPECT_EQ(peer.received[0].packet().aeth, (Aeth{Aeth::ack, 1}));
  EXPECT_EQ(peer.received[1].packet().aeth, (Aeth{Aeth::ack, 2}));
  EXPECT_TRUE(near(peer.received[0].first_bit, asking.last_bit + 1us, 2 * one_cycle));
}

TEST_P(Answers, NakEachGapOnce) {
  request(write_only(0xffffff));
  const Witnessed past_gap = request(write_only(1));
  request(write_only(2));
  request(write_only(0));
  request(write_only(2));
  finish();

  ASSERT_THAT(psns_of(peer.received), ElementsAre(0xffffff, 0, 0, 1));
  EXPECT_TRUE(peer.received[1].packet().is_sequence_nak());
  EXPECT_TRUE(peer.received[2].packet().is_ack());
  EXPECT_TRUE(peer.received[3].packet().is_sequence_nak());
  EXPECT_TRUE(near(peer.received[1].first_bit, past_gap.last_bit + 2us, 2 * one_cycle));

  std::vector<Order> orders;
  for (const Record& record : bench.records(Direction::received)) orders.push_back(record.order);
  using enum Order;
  EXPECT_THAT(orders, ElementsAre(expected, ahead, ahead, expected, ahead));
}

TEST_P(Answers, AckADuplicateWithTheNewestPsn) {
  request(write_only(0xffffff));
  request(write_only(0));
  request({.opcode = Opcode::send_middle, .psn = Psn(0xfffff0), .payload_bytes = 1024});
  finish();

  EXPECT_THAT(psns_of(peer.received), ElementsAre(0xffffff, 0, 0));
  EXPECT_EQ(bench.records(Direction::received).back().order, Order::duplicate);
}

TEST_P(Answers, NotifyMarksAtMostOnceInTheInterval) {
  const Time start = next();
  std::vector<Witnessed> marks;
  for (std::uint32_t index = 0; index < 8; ++index) {
    Packet packet = marked(write_only(0xffffff + index));
    packet.ack_request = false;
    marks.push_back(peer.send(bench.frame_for(qp, packet), start + index * 3us));
  }
  bench.run_past(start + 30us);

  ASSERT_EQ(peer.received.size(), 2U);
  EXPECT_TRUE(peer.received[0].packet().is_cnp());
  EXPECT_EQ(peer.received[0].packet().traffic_class >> 2, 48);
  EXPECT_TRUE(near(peer.received[0].first_bit, marks[0].last_bit + 3us, 2 * one_cycle));
  EXPECT_TRUE(near(peer.received[1].first_bit, marks[4].last_bit + 3us, 2 * one_cycle));
}

TEST_P(Answers, KeepUpWithBackToBackRequests) {
  port.arm({});
  const Time start = next();
  for (std::uint32_t index = 0; index < 500; ++index) {
    peer.send(bench.frame_for(qp, write_only(0xffffff + index)), start);
  }
  bench.run_past(start + 10us);

  ASSERT_EQ(peer.received.size(), 500U);
  for (std::uint32_t index = 0; index < 500; ++index) {
    ASSERT_EQ(peer.received[index].packet().psn, Psn(0xffffff + index));
    ASSERT_EQ(peer.received[index].packet().aeth.msn, index + 1);
  }
}

TEST_P(Answers, IgnoreDamagedAndMisaddressedFrames) {
  const Frame good = bench.frame_for(qp, write_only(0xffffff));
  const auto changed = [&](std::size_t offset) {
    Frame frame = good;
    frame[offset] ^= 1;
    return frame;
  };
  peer.send(good, next(), true);
  peer.send(changed(good.size() - 6), next());  // payload, so the ICRC fails
  peer.send(changed(5), next());                // destination MAC
  Packet stale = write_only(0xffffff);
  stale.destination_qp = Qpn{number_of(qp) + std::uint32_t{Port::max_connections}};
  peer.send(build_frame(must(parse_frame(good)).route, stale), next());
  finish();

  EXPECT_TRUE(peer.received.empty());
  for (const Record& record : bench.records(Direction::received)) EXPECT_FALSE(record.connection);
  const Counters counters = port.counters();
  EXPECT_EQ(counters.received, 4U);
  EXPECT_EQ(counters.bad_fcs, 1U);
  EXPECT_EQ(counters.bad_icrc, 1U);
}

TEST_P(Answers, EndWhenTheConnectionCloses) {
  const Frame frame = bench.frame_for(qp, write_only(0xffffff));
  port.close(qp);
  peer.send(frame, next());
  finish();
  EXPECT_TRUE(peer.received.empty());
}

TEST_P(Answers, ThatOverflowTheirQueueAreCounted) {
  port.arm({.ack_delay = 1ms});
  const Time start = next();
  const std::uint32_t requests = Port::max_answers + 100;
  for (std::uint32_t index = 0; index < requests; ++index) {
    peer.send(bench.frame_for(qp, write_only(0xffffff + index)), start + index * 20ns);
  }
  bench.run_past(start + 1200us);

  EXPECT_GE(peer.received.size(), Port::max_answers);
  EXPECT_LT(peer.received.size(), requests);
  EXPECT_EQ(peer.received.size() + port.counters().lost_reflexes, requests);
}

TEST_P(Answers, QuickerThanTheEngineAreRefused) {
  EXPECT_THAT(error_of<RunError>([&] { port.arm({.ack_delay = 10ns}); }),
              HasSubstr("cannot keep an ACK delay of 10ns"));
}

class Rewinds : public Contract {
 protected:
  /// Three messages of three packets, all sent before a NAK for `psn` comes.
  Witnessed send_then_nak(Recovery recovery, std::uint32_t psn) {
    port.arm({.rewind_delay = 3us, .recovery = recovery});
    const Qpn qp = bench.connect({.mtu = 256});
    const Time start = bench.soon();
    port.start({.connection = qp,
                .first_psn = Psn(100),
                .messages = 3,
                .message_size = {700},
                .start = start,
                .rewind_on_nak = true});
    Witnessed sent = peer.send(bench.frame_for(qp, nak(psn)), start + 2us);
    bench.run_past(start + 10us);
    return sent;
  }

  std::vector<std::uint32_t> resent() const {
    return psns_of({peer.received.begin() + 9, peer.received.end()});
  }
};
ROCELAB_ON_EVERY_ENGINE(Rewinds);

TEST_P(Rewinds, GoBackToTheNamedPacket) {
  const Witnessed cause = send_then_nak(Recovery::go_back_n, 104);
  ASSERT_THAT(resent(), ElementsAre(104, 105, 106, 107, 108));
  EXPECT_TRUE(near(peer.received[9].first_bit, cause.last_bit + 3us, 2 * one_cycle));
  for (std::size_t index = 0; index < 5; ++index) {
    EXPECT_EQ(peer.received[9 + index].bytes, peer.received[4 + index].bytes);
  }
}

TEST_P(Rewinds, GoBackToTheMessagesFirstPacket) {
  send_then_nak(Recovery::go_back_0, 105);
  EXPECT_THAT(resent(), ElementsAre(103, 104, 105, 106, 107, 108));
}

TEST_P(Rewinds, IgnoreANakBeforeTheTrain) {
  send_then_nak(Recovery::go_back_n, 99);
  EXPECT_EQ(peer.received.size(), 9U);
}

TEST_P(Rewinds, IgnoreANakPastWhatWasSent) {
  send_then_nak(Recovery::go_back_n, 120);
  EXPECT_EQ(peer.received.size(), 9U);
}

}  // namespace
}  // namespace rocelab::test
