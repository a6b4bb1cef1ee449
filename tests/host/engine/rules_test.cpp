#include "support/port_bench.hpp"

namespace rocelab::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class Rules : public Contract {
 protected:
  TrainId send(Qpn on, std::uint64_t packets, Time at) {
    return port.start({.connection = on, .messages = packets, .message_size = {8}, .start = at});
  }

  Qpn qp = bench.connect({.acknowledge = true, .nak_gaps = true, .notify_marks = true});
};
ROCELAB_ON_EVERY_ENGINE(Rules);

TEST_P(Rules, DropOneRoundOfOnePacket) {
  port.add_rule({.qp = qp, .psn = Psn(1), .nth = 2});
  const Time start = bench.soon();
  const TrainId id = send(qp, 3, start);
  port.rewind(id, 0, start + 2us);
  port.rewind(id, 0, start + 4us);
  bench.run_past(start + 6us);

  EXPECT_THAT(psns_of(peer.received), ElementsAre(0, 1, 2, 0, 2, 0, 1, 2));
  const std::vector<Record> sent = bench.records(Direction::sent);
  ASSERT_EQ(sent.size(), 9U);
  for (const Record& record : sent) EXPECT_EQ(record.dropped, record.number == 4);
  EXPECT_EQ(port.counters().sent, 8U);
}

TEST_P(Rules, MarkEveryNthPacketAndKeepItValid) {
  port.add_rule({.nth = 3, .repeats = true, .action = Action::mark});
  const Time start = bench.soon();
  send(qp, 10, start);
  bench.run_past(start + 1us);

  ASSERT_EQ(peer.received.size(), 10U);
  for (std::size_t index = 0; index < 10; ++index) {
    const Witnessed& frame = peer.received[index];
    EXPECT_EQ(frame.packet().is_marked(), index % 3 == 2);
    EXPECT_EQ(frame.bytes, build_frame(port.connection(qp).route, frame.packet()));
  }
}

TEST_P(Rules, LeaveOtherConnectionsAlone) {
  const Qpn other = bench.connect();
  port.add_rule({.qp = other, .repeats = true});
  const Time start = bench.soon();
  send(qp, 2, start);
  send(other, 5, start);
  bench.run_past(start + 1us);
  EXPECT_THAT(psns_of(peer.received), ElementsAre(0, 1));
}

TEST_P(Rules, OnArrivalsActAsIfTheWireHad) {
  port.add_rule({.path = Path::received, .psn = Psn(0), .action = Action::mark});
  port.add_rule({.path = Path::received, .psn = Psn(1)});
  const Time start = bench.soon();
  for (std::uint32_t psn = 0; psn < 3; ++psn) {
    peer.send(bench.frame_for(qp, write_only(psn)), start + psn * 1us);
  }
  bench.run_past(start + 4us);

  ASSERT_EQ(peer.received.size(), 3U);
  EXPECT_TRUE(peer.received[0].packet().is_ack());
  EXPECT_TRUE(peer.received[1].packet().is_cnp());
  EXPECT_TRUE(peer.received[2].packet().is_sequence_nak());
  EXPECT_EQ(peer.received[2].packet().psn, Psn(1));
}

TEST_P(Rules, ThatRefuseAPacketStandInForItsNak) {
  Packet rnr = nak(0);
  rnr.aeth.syndrome = Aeth::rnr_nak;
  port.add_rule({.path = Path::received,
                 .psn = Psn(0),
                 .action = Action::refuse,
                 .answer = build_frame(PortBench::route(), rnr)});
  port.add_rule({.path = Path::received, .psn = Psn(1), .nth = 2, .action = Action::refuse});
  const Time start = bench.soon();
  Time time = start;
  for (const std::uint32_t psn : {0, 1, 0, 1, 2, 1, 3})
    peer.send(bench.frame_for(qp, write_only(psn)), time += 1us);
  bench.run_past(time + 1us);

  ASSERT_THAT(psns_of(peer.received), ElementsAre(0, 0, 1, 2));
  EXPECT_EQ(peer.received[0].packet(), rnr);
  EXPECT_TRUE(peer.received[2].packet().is_ack());
  EXPECT_TRUE(peer.received[3].packet().is_sequence_nak());
}

TEST_P(Rules, ByChanceDrawWhatTheHostCanForetell) {
  const Rule rule{.nth = Psn::modulus / 4, .repeats = true, .action = Action::mark, .seed = 7};
  port.add_rule(rule);
  const Time start = bench.soon();
  send(qp, 2000, start);
  bench.run_past(start + 200us);

  RuleCounter foretold(rule);
  int marks = 0;
  int pairs = 0;
  bool last = false;
  for (const Witnessed& frame : peer.received) {
    const bool marked = frame.packet().is_marked();
    ASSERT_EQ(marked, foretold.fires_on({.packet = frame.packet(), .connection = qp}));
    marks += marked ? 1 : 0;
    pairs += std::exchange(last, marked) && marked ? 1 : 0;
  }
  EXPECT_NEAR(marks, 500, 60);
  EXPECT_NEAR(pairs, 125, 35);
}

TEST_P(Rules, BeginAndEndOnTime) {
  const Time start = bench.soon() + 50us;
  for (const Path path : {Path::sent, Path::received}) {
    const Time from = start + (path == Path::sent ? 1us : 3us);
    port.add_rule(
        {.path = path, .repeats = true, .action = Action::mark, .from = from, .until = from + 1us});
  }
  port.start({.connection = qp, .messages = 200, .start = start, .pace = Duration(13ns)});
  for (std::uint32_t psn = 0; psn < 200; ++psn) {
    Packet packet = write_only(psn);
    packet.ack_request = false;
    peer.send(bench.frame_for(qp, packet), start + 2700ns + psn * 13ns);
  }
  bench.run_past(start + 10us);

  for (const auto& [direction, from] :
       {std::pair{Direction::sent, start + 1us}, {Direction::received, start + 3us}}) {
    std::vector<Time> marked;
    for (const Record& record : bench.records(direction)) {
      if (record.marked) marked.push_back(record.sent() ? record.first_bit : record.last_bit);
    }
    ASSERT_FALSE(marked.empty());
    EXPECT_TRUE(near(marked.front(), from + 7ns, 7ns + 3 * one_cycle));
    EXPECT_TRUE(near(marked.back(), from + 1us - 7ns, 7ns + 3 * one_cycle));
  }
}

TEST_P(Rules, ActOnAnswersToo) {
  port.add_rule({.kind = PacketKind::ack, .nth = 2});
  const Time start = bench.soon();
  for (std::uint32_t psn = 0; psn < 3; ++psn)
    peer.send(bench.frame_for(qp, write_only(psn)), start);
  bench.run_past(start + 1us);
  EXPECT_THAT(psns_of(peer.received), ElementsAre(0, 2));
}

TEST_P(Rules, CorruptDelayDuplicateAndAnswerWhatIsSent) {
  port.add_rule({.psn = Psn(0), .action = Action::corrupt});
  port.add_rule({.psn = Psn(1), .action = Action::delay, .after = 2500ns});
  port.add_rule({.psn = Psn(1), .action = Action::mark});
  port.add_rule({.psn = Psn(2), .action = Action::duplicate});
  port.add_rule(
      {.psn = Psn(4), .action = Action::answer, .after = 300ns, .answer = foreign_frame(200)});
  const Time start = bench.soon();
  port.start({.connection = qp, .messages = 5, .message_size = {300}, .start = start, .pace = 1us});
  bench.run_past(start + 6us);

  const std::vector<Duration> times{0us, 2us, 2200ns, 3us, 3500ns, 4us, 4300ns};
  ASSERT_EQ(peer.received.size(), times.size());
  for (std::size_t index = 0; index < times.size(); ++index) {
    EXPECT_TRUE(near(peer.received[index].first_bit, start + times[index], one_cycle)) << index;
  }
  EXPECT_FALSE(must(parse_frame(peer.received[0].bytes)).icrc_ok);
  EXPECT_EQ(peer.received[1].bytes, peer.received[2].bytes);
  EXPECT_EQ(peer.received[4].packet().psn, Psn(1));
  EXPECT_TRUE(peer.received[4].packet().is_marked());
  EXPECT_EQ(peer.received[6].bytes, foreign_frame(200));
}

TEST_P(Rules, CorruptDelayDuplicateAndAnswerWhatComes) {
  const auto rule = [&](std::uint32_t psn, Action action, Duration after = Rule::min_delay) {
    port.add_rule({.path = Path::received,
                   .psn = Psn(psn),
                   .action = action,
                   .after = after,
                   .answer = action == Action::answer ? bench.frame_for(qp, nak(77)) : Frame()});
  };
  rule(0, Action::delay, 500ns);
  rule(1, Action::duplicate);
  rule(2, Action::answer);
  rule(3, Action::corrupt);
  const Time start = bench.soon();
  std::vector<Time> ends(4);
  for (std::uint32_t psn = 0; psn < ends.size(); ++psn)
    ends[psn] = peer.send(bench.frame_for(qp, write_only(psn)), start + psn * 1us).last_bit;
  bench.run_past(start + 5us);

  ASSERT_THAT(psns_of(peer.received), ElementsAre(0, 1, 1, 2, 77));
  const Duration ack_delay = port.reflexes().ack_delay;
  EXPECT_TRUE(near(peer.received[0].first_bit, ends[0] + 500ns + ack_delay, 2 * one_cycle));
  EXPECT_TRUE(
      near(peer.received[2].first_bit, ends[1] + Rule::min_delay + ack_delay, 2 * one_cycle));
  EXPECT_TRUE(near(peer.received[4].first_bit, ends[2] + Rule::min_delay, one_cycle));
  EXPECT_EQ(port.counters().received, 4U);
}

TEST_P(Rules, ThatPutOffTooManyFramesCountTheLoss) {
  port.add_rule({.repeats = true, .action = Action::delay, .after = 100us});
  const Time start = bench.soon();
  port.start({.connection = qp, .messages = Port::max_held + 10, .start = start, .pace = 50ns});
  bench.run_past(start + 120us);

  ASSERT_EQ(peer.received.size(), Port::max_held);
  EXPECT_TRUE(near(peer.received.back().first_bit, start + 100us + 255 * 50ns, 2 * one_cycle));
  EXPECT_EQ(port.counters().lost_frames, 10U);
}

TEST_P(Rules, FillTheTableAndAreCleared) {
  for (std::uint32_t psn = 0; psn < Port::max_rules; ++psn) port.add_rule({.psn = Psn(psn + 1)});
  EXPECT_THAT(error_of<RunError>([&] { port.add_rule({}); }), HasSubstr("at most"));
  Time start = bench.soon();
  send(qp, Port::max_rules + 2, start);
  bench.run_past(start + 2us);
  EXPECT_THAT(psns_of(peer.received), ElementsAre(0, Port::max_rules + 1));

  port.clear_rules();
  port.add_rule({.repeats = true});
  port.clear_rules();
  start = bench.soon();
  send(qp, 4, start);
  bench.run_past(start + 1us);
  EXPECT_EQ(peer.received.size(), 6U);
}

}  // namespace
}  // namespace rocelab::test
