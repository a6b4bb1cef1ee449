#include "transport/requester.hpp"

#include "mechanisms/congestion_control/traits.hpp"
#include "mechanisms/models.hpp"
#include "mechanisms/receive_path/parameters.hpp"
#include "mechanisms/timeouts/traits.hpp"
#include "support/port_bench.hpp"

namespace rocelab::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

/// One message of four packets, with a timeout of 1 ms.
class RequesterRole : public Contract {
 protected:
  void post(unsigned timeout_code = standard_timeout_code, Verb verb = Verb::write) {
    personality.set(trait::sender_ack_timeout, Duration(1ms));
    const NicBehaviour behaviour = behaviour_of(personality).nic;
    port.arm(behaviour.reflexes);
    requester = std::make_unique<Requester>(port, behaviour);
    start = bench.soon();
    requester->post({.connection = qp, .verb = verb, .message_size = {1024}, .start = start},
                    timeout_code);
  }
  void answer(const Packet& packet, Duration after) {
    peer.send(bench.frame_for(qp, packet), start + after);
  }
  const Requester::Status& status() const { return requester->status(qp); }

  Personality personality;
  Qpn qp = bench.connect({.mtu = 256});
  std::unique_ptr<Requester> requester;
  Time start;
};
ROCELAB_ON_EVERY_ENGINE(RequesterRole);

TEST_P(RequesterRole, CompletesOnTheLastAck) {
  post();
  answer(ack(2), 5us);
  bench.run_past(start + 10us);
  EXPECT_FALSE(status().complete);
  answer(ack(3), 100us);
  bench.run_past(start + 10ms);
  EXPECT_TRUE(status().complete);
  EXPECT_EQ(peer.received.size(), 4U);
}

TEST_P(RequesterRole, ResendsWhatIsUnacknowledgedAfterItsTimeout) {
  post();
  answer(ack(1), 200us);
  answer(ack(3), 1500us);
  bench.run_past(start + 10ms);

  ASSERT_THAT(psns_of(peer.received), ElementsAre(0, 1, 2, 3, 2, 3));
  EXPECT_TRUE(near(peer.received[4].first_bit, start + 1200us, port.round_trip() + 1us));
  EXPECT_EQ(status().timeouts, 1U);
}

TEST_P(RequesterRole, GivesUpAfterItsRetries) {
  personality.set(trait::sender_retry_count, Count{2});
  post();
  bench.run_past(start + 20ms);
  EXPECT_EQ(peer.received.size(), 12U);
  EXPECT_THAT(must(status().failure), HasSubstr("after 2 retries"));
}

TEST_P(RequesterRole, GetsItsRetriesBackWithProgress) {
  personality.set(trait::sender_retry_count, Count{1});
  post();
  answer(ack(0), 1500us);
  answer(ack(3), 3000us);
  bench.run_past(start + 20ms);
  EXPECT_TRUE(status().complete);
  EXPECT_EQ(status().timeouts, 2U);
}

TEST_P(RequesterRole, NeverTimesOutAtCodeZero) {
  post(0);
  bench.run_past(start + 10s);
  EXPECT_EQ(peer.received.size(), 4U);
  EXPECT_FALSE(status().failure);
}

TEST_P(RequesterRole, GoesBackOnANak) {
  post();
  answer(nak(2), 5us);
  answer(ack(3), 20us);
  bench.run_past(start + 10ms);
  EXPECT_THAT(psns_of(peer.received), ElementsAre(0, 1, 2, 3, 2, 3));
  EXPECT_EQ(status().timeouts, 0U);
}

Packet rnr_nak(std::uint32_t psn) {
  Packet packet = nak(psn);
  packet.aeth.syndrome = Aeth::rnr_nak | 8;  // 160 us
  return packet;
}

TEST_P(RequesterRole, WaitsOutAnRnrNakWhateverFollowsIt) {
  post();
  answer(rnr_nak(3), 5us);
  answer(nak(3), 100us);
  answer(ack(3), 300us);
  bench.run_past(start + 10ms);
  ASSERT_THAT(psns_of(peer.received), ElementsAre(0, 1, 2, 3, 3));
  EXPECT_TRUE(near(peer.received[4].first_bit, start + 165us, 1us));
  EXPECT_TRUE(status().complete);
}

TEST_P(RequesterRole, GivesUpAfterItsRnrRetries) {
  personality.edit<ReceivePathParameters>().rnr_retries = 1;
  post();
  answer(rnr_nak(0), 5us);
  answer(rnr_nak(0), 300us);
  bench.run_past(start + 10ms);
  EXPECT_EQ(peer.received.size(), 8U);
  EXPECT_THAT(must(status().failure), HasSubstr("after 1 RNR retries"));
}

TEST_P(RequesterRole, AsksOnceForTheRestOfAReadAfterAnImpliedNak) {
  for (const Packet& beyond :
       {Packet{.opcode = Opcode::read_response_middle, .psn = Psn(2)}, ack(3)}) {
    qp = bench.connect({.mtu = 256});
    peer.received.clear();
    post(0, Verb::read);
    answer({.opcode = Opcode::read_response_first}, 5us);
    answer(beyond, 6us);
    answer(beyond, 100us);
    bench.run_past(start + 500us);
    ASSERT_THAT(psns_of(peer.received), ElementsAre(0, 1));
    EXPECT_EQ(peer.received[1].packet().reth, (Reth{256, 0, 768}));
    EXPECT_FALSE(status().complete);
  }
}

TEST_P(RequesterRole, IsRefusedAReactionThatItsHostCannotKeep) {
  personality.set(trait::sender_cnp_reaction, Duration(1us));
  const std::string error = error_of<RunError>([&] { post(); });
  EXPECT_EQ(error.find("cannot keep 1us") != std::string::npos, port.round_trip() > 1us) << error;
}

TEST_P(RequesterRole, EndsOnAFatalNak) {
  post();
  Packet refusal = nak(1);
  refusal.aeth.syndrome = 0x62;
  answer(refusal, 5us);
  bench.run_past(start + 10ms);
  EXPECT_THAT(must(status().failure), HasSubstr("NAK 0x62"));
  EXPECT_EQ(peer.received.size(), 4U);
}

}  // namespace
}  // namespace rocelab::test
