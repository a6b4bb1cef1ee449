#include "transport/requester.hpp"

#include "mechanisms/congestion_control/traits.hpp"
#include "mechanisms/models.hpp"
#include "mechanisms/receive_path/parameters.hpp"
#include "mechanisms/timeouts/traits.hpp"
#include "support/port_bench.hpp"
#include "traits/personality_file.hpp"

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
    requester->post({.connection = qp, .verb = verb, .message_size = message_size, .start = start},
                    timeout_code);
  }
  void configure(const std::string& settings) {
    read_personality(Setting::parse(settings, "bench.toml"), Role::sender, personality);
  }
  void answer(const Packet& packet, Duration after) {
    peer.send(bench.frame_for(qp, packet), start + after);
  }
  const Requester::Status& status() const { return requester->status(qp); }

  Personality personality;
  Bytes message_size{1024};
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

TEST_P(RequesterRole, FailsAtItsGiveUpTime) {
  configure("ack_timeout = '1ms'\nretry_count = 1\ngive_up_time = '5ms'");
  post();
  bench.run_past(start + 4900us);
  EXPECT_FALSE(status().failure);
  bench.run_past(start + 5100us);
  EXPECT_TRUE(status().failure);
  EXPECT_EQ(peer.received.size(), 8U);
}

TEST_P(RequesterRole, RepeatsOnlyWhatANakNamesAndKeepsSending) {
  configure("recovery = 'selective-repeat'\nnak_reaction = '50us'");
  message_size = {std::uint64_t{256} * 4000};
  post();
  answer(nak(2), 5us);
  answer(ack(3999), 200us);
  bench.run_past(start + 2ms);

  ASSERT_EQ(peer.received.size(), 4001U);
  const auto again = std::ranges::find(peer.received.begin() + 3, peer.received.end(), Psn(2),
                                       [](const Witnessed& frame) { return frame.packet().psn; });
  ASSERT_NE(again, peer.received.end());
  EXPECT_TRUE(near(again->first_bit, start + 55us, 1us));
  const Duration frame = port.rate().time_of(338);
  EXPECT_TRUE(near(peer.received.back().first_bit, start + 4000 * frame, 1us));
  EXPECT_TRUE(status().complete);
}

TEST_P(RequesterRole, RepeatsOnePacketAtATimeAfterATimeout) {
  configure("recovery = 'selective-repeat'");
  post();
  answer(ack(1), 1200us);
  answer(ack(3), 1400us);
  bench.run_past(start + 5ms);
  EXPECT_THAT(psns_of(peer.received), ElementsAre(0, 1, 2, 3, 0, 2));
  EXPECT_TRUE(status().complete);
}

TEST_P(RequesterRole, GoesBackAfterATimeoutIfTheReceiverKeptNothing) {
  configure("recovery = 'selective-repeat'");
  post();
  answer(ack(0), 1200us);
  answer(ack(3), 1400us);
  bench.run_past(start + 5ms);
  EXPECT_THAT(psns_of(peer.received), ElementsAre(0, 1, 2, 3, 0, 1, 2, 3));
}

TEST_P(RequesterRole, StopsAtItsCongestionWindowUntilAnAckOrANakOpensIt) {
  configure("congestion_control = 'dctcp'\nmax_window = 16");
  message_size = {std::uint64_t{256} * 100'000};
  post();
  bench.run_past(start + 200us);
  const auto sent = static_cast<std::uint32_t>(peer.received.size());
  bench.run_past(start + 300us);
  EXPECT_EQ(peer.received.size(), sent);
  answer(ack(sent - 1), 400us);
  bench.run_past(start + 600us);
  const std::size_t after_ack = peer.received.size();
  EXPECT_GT(after_ack, sent);
  answer(nak(sent), 700us);
  bench.run_past(start + 900us);
  ASSERT_THAT(psns_of(peer.received), testing::Contains(sent).Times(2));
  // A host with a round trip to its engine stops late, and paces the window over these slow ACKs.
  if (port.round_trip() > Duration::zero()) return;
  EXPECT_EQ(after_ack, 32U);
  EXPECT_EQ(sent, 16U);
  EXPECT_EQ(peer.received.size(), 48U);
  EXPECT_TRUE(near(peer.received[after_ack].first_bit, start + 703us, 10ns));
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
