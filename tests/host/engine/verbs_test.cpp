#include "support/port_bench.hpp"

namespace rocelab::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

std::vector<Opcode> opcodes_of(const std::vector<Witnessed>& frames) {
  std::vector<Opcode> opcodes;
  opcodes.reserve(frames.size());
  for (const Witnessed& frame : frames) opcodes.push_back(frame.packet().opcode);
  return opcodes;
}

class Verbs : public Contract {
 protected:
  std::vector<Witnessed> send(Train train) {
    train.connection = qp;
    train.start = bench.soon(200);
    port.start(train);
    bench.run_past(train.start + 2us);
    return std::exchange(peer.received, {});
  }

  Qpn qp = bench.connect({.mtu = 256, .acknowledge = true, .nak_gaps = true, .serve_reads = true});
};
ROCELAB_ON_EVERY_ENGINE(Verbs);

TEST_P(Verbs, CarryImmediateDataInTheirLastPacket) {
  using enum Opcode;
  const std::vector<std::pair<Verb, std::vector<Opcode>>> cases{
      {Verb::write_immediate, {write_first, write_middle, write_last_immediate}},
      {Verb::send_immediate, {send_first, send_middle, send_last_immediate}},
      {Verb::send_invalidate, {send_first, send_last_invalidate}},
      {Verb::write_immediate, {write_only_immediate}},
      {Verb::send_immediate, {send_only_immediate}},
      {Verb::send_invalidate, {send_only_invalidate}}};
  for (const auto& [verb, opcodes] : cases) {
    const auto sent = send({.verb = verb,
                            .message_size = {256 * opcodes.size() - 7},
                            .address = 5,
                            .immediate = 0xfeedbeef});
    ASSERT_EQ(opcodes_of(sent), opcodes);
    EXPECT_EQ(sent.back().packet().immediate, 0xfeedbeef);
    for (const Witnessed& frame : sent)
      EXPECT_EQ(frame.bytes, build_frame(port.connection(qp).route, frame.packet()));
  }
}

TEST_P(Verbs, AtomicsCarryTheirOperands) {
  for (const Verb verb : {Verb::fetch_add, Verb::compare_swap}) {
    const auto sent = send({.verb = verb,
                            .messages = 2,
                            .address = 8,
                            .rkey = 9,
                            .swap_or_add = ~0ULL - 1,
                            .compare = 0x0102030405060708});
    ASSERT_THAT(psns_of(sent), ElementsAre(0, 1));
    EXPECT_EQ(sent[1].packet().opcode, opcode_of(verb, true, true));
    EXPECT_EQ(sent[1].packet().atomic, (AtomicEth{8, 9, ~0ULL - 1, 0x0102030405060708}));
    EXPECT_EQ(bench.records(Direction::sent).back().packet, sent[1].packet());
  }
}

TEST_P(Verbs, AReadTakesAPsnForEachResponseAndResumesInItsMiddle) {
  const Time start = bench.soon();
  const TrainId id = port.start({.connection = qp,
                                 .verb = Verb::read,
                                 .messages = 2,
                                 .message_size = {1000},
                                 .address = 0xffffff00,
                                 .rkey = 3,
                                 .start = start});
  port.rewind(id, 2, start + 2us);
  bench.run_past(start + 3us);

  ASSERT_THAT(psns_of(peer.received), ElementsAre(0, 4, 2, 4));
  EXPECT_EQ(peer.received[1].packet().reth, (Reth{0xffffff00, 3, 1000}));
  EXPECT_EQ(peer.received[2].packet().reth, (Reth{0x100000100, 3, 488}));
}

TEST_P(Verbs, ReadsAreServedInOrderWithTheAcksBetweenThem) {
  const Time start = bench.soon();
  for (const Packet& packet : {read_request(0, 700), write_only(3), read_request(4, 0),
                               read_request(1, 444), write_only(9)}) {
    peer.send(bench.frame_for(qp, packet), start);
  }
  bench.run_past(start + 2us);

  using enum Opcode;
  ASSERT_THAT(
      opcodes_of(peer.received),
      ElementsAre(read_response_first, read_response_middle, read_response_last, acknowledge,
                  read_response_only, read_response_first, read_response_last, acknowledge));
  EXPECT_THAT(psns_of(peer.received), ElementsAre(0, 1, 2, 3, 4, 1, 2, 5));
  EXPECT_EQ(peer.received[2].packet().payload_bytes, 188);
  EXPECT_EQ(peer.received[4].packet().aeth, (Aeth{Aeth::ack, 3}));
  EXPECT_TRUE(peer.received[7].packet().is_sequence_nak());
  for (const Witnessed& frame : peer.received)
    EXPECT_EQ(frame.bytes, build_frame(port.connection(qp).route, frame.packet()));
}

TEST_P(Verbs, SendTheHostsBytes) {
  Random random(4);
  Route tagged = PortBench::route(0, IpVersion::v6);
  tagged.vlan = 7;
  for (const Route& route : {PortBench::route(), tagged}) {
    qp = bench.connect({.route = route, .mtu = 512});
    for (const std::size_t size : {1, 511, 512, 1301}) {
      const Frame message = random_bytes(random, size);
      Frame joined;
      for (const Witnessed& frame :
           send({.verb = Verb::write_immediate, .message_size = {size}, .payload = message})) {
        ASSERT_TRUE(must(parse_frame(frame.bytes)).icrc_ok);
        append(joined, Octets(frame.bytes)
                           .subspan(payload_offset(route, frame.packet().opcode),
                                    frame.packet().payload_bytes));
      }
      EXPECT_EQ(joined, message);
    }
  }
}

TEST_P(Verbs, RefuseMoreOfTheHostsBytesThanTheEngineHolds) {
  EXPECT_THAT(
      error_of<RunError>([&] { send({.message_size = {100'000}, .payload = Frame(100'000)}); }),
      HasSubstr("has no room"));
}

TEST_P(Verbs, ReachEveryConnection) {
  std::vector<Qpn> qps{qp};
  while (qps.size() < Port::max_connections) qps.push_back(bench.connect({.acknowledge = true}));
  EXPECT_THAT(error_of<RunError>([&] { port.open(); }), HasSubstr("at most 4096 connections"));
  const Time start = bench.soon();
  for (const Qpn each : qps) peer.send(bench.frame_for(each, write_only(0)), start);
  bench.run_past(start + 40us);

  ASSERT_EQ(peer.received.size(), qps.size());
  for (std::size_t index = 0; index < qps.size(); ++index) {
    ASSERT_EQ(peer.received[index].packet().destination_qp, port.connection(qps[index]).peer_qp);
  }
}

}  // namespace
}  // namespace rocelab::test
