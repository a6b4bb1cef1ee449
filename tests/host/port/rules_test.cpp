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

TEST_P(Rules, ActOnAnswersToo) {
  port.add_rule({.kind = PacketKind::ack, .nth = 2});
  const Time start = bench.soon();
  for (std::uint32_t psn = 0; psn < 3; ++psn)
    peer.send(bench.frame_for(qp, write_only(psn)), start);
  bench.run_past(start + 1us);
  EXPECT_THAT(psns_of(peer.received), ElementsAre(0, 2));
}

TEST_P(Rules, FillTheTableAndAreCleared) {
  for (std::uint32_t psn = 0; psn < Port::most_rules; ++psn) port.add_rule({.psn = Psn(psn + 1)});
  EXPECT_THAT(error_of<RunError>([&] { port.add_rule({}); }), HasSubstr("at most"));
  Time start = bench.soon();
  send(qp, Port::most_rules + 2, start);
  bench.run_past(start + 2us);
  EXPECT_THAT(psns_of(peer.received), ElementsAre(0, Port::most_rules + 1));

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
