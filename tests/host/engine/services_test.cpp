// What a Port does for unreliable services, for a responder on the host, and for RDMA CM.

#include "support/port_bench.hpp"
#include "wire/cm.hpp"

namespace rocelab::test {
namespace {

using testing::ElementsAre;

class Services : public Contract {
 protected:
  std::vector<int> opcodes() const {
    std::vector<int> found;
    found.reserve(peer.received.size());
    for (const Witnessed& frame : peer.received)
      found.push_back(static_cast<int>(frame.packet().opcode));
    return found;
  }
};
ROCELAB_ON_EVERY_ENGINE(Services);

TEST_P(Services, ThatAreUnreliableHaveTheirOwnOpcodes) {
  const Qpn uc = bench.connect({.service = Service::uc, .mtu = 256});
  const Qpn ud = bench.connect({.service = Service::ud});
  const Time start = bench.soon();
  port.start({.connection = uc,
              .verb = Verb::write_immediate,
              .message_size = {600},
              .immediate = 5,
              .start = start});
  port.start({.connection = ud,
              .verb = Verb::send_immediate,
              .message_size = {9},
              .immediate = 6,
              .qkey = 7,
              .start = start + 1us});
  bench.run_past(start + 2us);

  ASSERT_THAT(opcodes(), ElementsAre(0x26, 0x27, 0x29, 0x65));
  EXPECT_EQ(peer.received[2].packet().immediate, 5U);
  EXPECT_EQ(peer.received[3].packet().immediate, 6U);
  EXPECT_EQ(peer.received[3].packet().deth, (Deth{7, number_of(ud)}));
}

TEST_P(Services, ThatAreUnreliableDrawCnpsAndNoAcksAsResponsesDo) {
  const Qpn qp = bench.connect({.acknowledge = true, .nak_gaps = true, .notify_marks = true});
  Time time = bench.soon();
  for (const Opcode opcode : {Opcode{0x24}, Opcode::datagram, Opcode::read_response_middle})
    peer.send(bench.frame_for(qp, marked({.opcode = opcode, .psn = Psn(4), .ack_request = true})),
              time += 1us);
  peer.send(bench.frame_for(qp, write_only(0)), time += 1us);
  bench.run_past(time + 1us);
  EXPECT_THAT(opcodes(), ElementsAre(0x81, 0x81, 0x81, 0x11));
  EXPECT_TRUE(peer.received.back().packet().is_ack());
}

TEST_P(Services, OfAResponderAreTrainsToo) {
  const Qpn qp = bench.connect({.mtu = 256});
  Time time = bench.soon();
  for (const Verb verb : {Verb::acknowledge, Verb::atomic_acknowledge, Verb::read_response})
    port.start({.connection = qp,
                .verb = verb,
                .message_size = {600},
                .aeth = {0x1f, 9},
                .original = 77,
                .start = time += 1us});
  bench.run_past(time + 1us);

  ASSERT_THAT(opcodes(), ElementsAre(0x11, 0x12, 0x0d, 0x0e, 0x0f));
  for (const std::size_t index : {0, 1, 2, 4})
    EXPECT_EQ(peer.received[index].packet().aeth, (Aeth{0x1f, 9}));
  EXPECT_EQ(peer.received[1].packet().original, 77U);
  EXPECT_EQ(peer.received[4].packet().payload_bytes, 88);
}

TEST_P(Services, OpenAReadsWindowOnlyForTheResponseThatIsNext) {
  const Qpn qp = bench.connect();
  const Time start = bench.soon();
  port.start({.connection = qp, .verb = Verb::read, .messages = 9, .start = start, .depth = 2});
  const auto response = [](std::uint32_t psn) {
    return Packet{.opcode = Opcode::read_response_only, .psn = Psn(psn)};
  };
  Time time = start;
  for (const Packet& packet : {response(1), ack(0), nak(2)})
    peer.send(bench.frame_for(qp, packet), time += 1us);
  bench.run_past(time + 1us);
  EXPECT_EQ(peer.received.size(), 2U);
  time = bench.soon();
  peer.send(bench.frame_for(qp, response(0)), time);
  bench.run_past(time + 1us);
  EXPECT_EQ(peer.received.size(), 3U);
}

TEST_P(Services, OfTheConnectionManagerReachTheHostWhole) {
  const Frame frame = build_cm(PortBench::route(), 0, {.kind = CmMessage::Kind::ready});
  const Time start = bench.soon();
  peer.send(frame, start);
  bench.run_past(start + 1us);
  EXPECT_EQ(bench.records(Direction::received).at(0).bytes, frame);
}

}  // namespace
}  // namespace rocelab::test
