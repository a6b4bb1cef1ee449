#include "roles/requester.hpp"

#include "support/port_bench.hpp"

namespace rocelab::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

/// One message of four packets, with a timeout of 1 ms.
class RequesterRole : public Contract {
 protected:
  void post(unsigned timeout_code = standard_timeout_code) {
    personality[Trait::sender_ack_timeout] = Duration(1ms);
    requester = std::make_unique<Requester>(port, personality);
    start = bench.soon();
    requester->post({.connection = qp, .message_size = {1024}, .start = start}, timeout_code);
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
  personality[Trait::sender_retry_count] = Count{2};
  post();
  bench.run_past(start + 20ms);
  EXPECT_EQ(peer.received.size(), 12U);
  EXPECT_THAT(must(status().failure), HasSubstr("after 2 retries"));
}

TEST_P(RequesterRole, GetsItsRetriesBackWithProgress) {
  personality[Trait::sender_retry_count] = Count{1};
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
