#include "transport/responder_qp.hpp"

#include "support/checks.hpp"

namespace rocelab {
namespace {

using enum Opcode;
using testing::ElementsAre;

/// A QP with an MTU of 256 that allows everything in 4 KiB at 0x1000.
class ResponderRules : public testing::Test {
 protected:
  void open(Service service = Service::rc) {
    qp = std::make_unique<ResponderQp>(Connection{.service = service, .mtu = 256}, access, nic);
    delivered.clear();
  }
  void SetUp() override { open(); }

  /// What it answers, as "ack 3 msn 1", "nak 0x60 3", "read 3 512B" or "atomic 3 was 7".
  std::string take(const Packet& request, Duration time = {}) {
    const auto [reply, message, released] = qp->receive({.last_bit = Time(time)}, request);
    if (message) delivered.push_back(message->first_psn.value());
    for (const Message& later : released) delivered.push_back(later.first_psn.value());
    if (!reply) return "";
    const std::uint32_t psn = reply->first_psn.value();
    if (reply->verb == Verb::read_response)
      return fmt::format("read {} {}B", psn, reply->message_size.count);
    if (reply->verb == Verb::atomic_acknowledge)
      return fmt::format("atomic {} was {}", psn, reply->original);
    return reply->aeth.is_ack() ? fmt::format("ack {} msn {}", psn, reply->aeth.msn)
                                : fmt::format("nak {:#x} {}", reply->aeth.syndrome, psn);
  }

  static Packet packet(Opcode opcode, std::uint32_t psn, std::uint16_t bytes = 0,
                       std::uint32_t length = 0) {
    Packet packet{.opcode = opcode,
                  .psn = Psn(psn),
                  .ack_request = info(opcode).ends_message,
                  .payload_bytes = bytes};
    if (info(opcode).reth) packet.reth = {0x1000, 7, length};
    if (info(opcode).atomic) packet.atomic = {0x1008, 7, 5, 5};
    return packet;
  }

  Access access{true, true, true, 0x1000, {4096}, 7, nullptr, Bytes{300}, 0, 2};
  NicBehaviour nic{.receive_queue = {.repost_time = 100us, .rnr_timer_code = 12}};
  std::unique_ptr<ResponderQp> qp;
  std::vector<std::uint32_t> delivered;
};

TEST_F(ResponderRules, GiveAGapOneNakAndADuplicateTheNewestAck) {
  EXPECT_EQ(take(packet(send_only, 0)), "ack 0 msn 1");
  EXPECT_EQ(take(packet(send_only, 2)), "nak 0x60 1");
  EXPECT_EQ(take(packet(send_only, 3)), "");
  EXPECT_EQ(take(packet(send_only, 1)), "ack 1 msn 2");
  EXPECT_EQ(take(packet(send_only, 0)), "ack 1 msn 2");
  EXPECT_EQ(take(packet(send_only, 3)), "nak 0x60 2");
  EXPECT_THAT(delivered, ElementsAre(0, 1));
}

TEST_F(ResponderRules, KeepRequestsPastAGapAndNakEachHoleInTurn) {
  nic.reordering.window = 4;
  open();
  EXPECT_EQ(take(packet(send_only, 1)), "nak 0x60 0");
  for (const std::uint32_t psn : {3, 4, 5}) EXPECT_EQ(take(packet(send_only, psn)), "");
  EXPECT_EQ(take(packet(send_only, 0)), "nak 0x60 2");
  // Packet 5 was past the window.
  EXPECT_EQ(take(packet(send_only, 2)), "nak 0x60 5");
  EXPECT_EQ(take(packet(send_only, 5)), "ack 5 msn 6");
  EXPECT_THAT(delivered, ElementsAre(0, 1, 2, 3, 4, 5));
}

TEST_F(ResponderRules, AcceptRequestsPastAGapInSilence) {
  nic.reordering = {.window = 2, .naks_kept_requests = false};
  open();
  EXPECT_EQ(take(packet(send_only, 2)), "");
  EXPECT_EQ(take(packet(send_only, 1)), "");
  EXPECT_EQ(take(packet(send_only, 0)), "ack 2 msn 3");
  EXPECT_EQ(take(packet(send_only, 6)), "nak 0x60 3");
}

TEST_F(ResponderRules, RefuseAReadPastTheirDepth) {
  nic.read_depth = 1;
  open();
  EXPECT_EQ(take(packet(read_request, 0, 0, 300)), "read 0 300B");
  qp->on_response_sent(Psn(1));
  EXPECT_EQ(take(packet(read_request, 2, 0, 300)), "read 2 300B");
  qp->on_response_sent(Psn(2));
  EXPECT_EQ(take(packet(read_request, 4, 0, 300)), "nak 0x61 4");
}

TEST_F(ResponderRules, RepeatOnlyTheNewestReadsAndAtomicsAndCarryNoneOutTwice) {
  EXPECT_EQ(take(packet(read_request, 0, 0, 600)), "read 0 600B");
  EXPECT_EQ(take(packet(fetch_add, 3)), "atomic 3 was 0");
  EXPECT_EQ(take(packet(read_request, 1, 0, 344)), "read 1 344B");
  EXPECT_EQ(take(packet(fetch_add, 3)), "atomic 3 was 0");
  EXPECT_EQ(take(packet(compare_swap, 4)), "atomic 4 was 5");
  EXPECT_EQ(take(packet(read_request, 0, 0, 600)), "");
  EXPECT_THAT(delivered, ElementsAre(0, 3, 4));
}

TEST_F(ResponderRules, AreSilentAfterAnRnrNakUntilItsPacketComesAgain) {
  nic.receive_queue.buffers = 1;
  open();
  EXPECT_EQ(take(packet(send_only, 0)), "ack 0 msn 1");
  EXPECT_EQ(take(packet(write_first, 1, 256, 260)), "");
  EXPECT_EQ(take(packet(write_last_immediate, 2, 4)), "nak 0x2c 2");
  EXPECT_EQ(take(packet(send_only, 3)), "");
  EXPECT_EQ(take(packet(write_last_immediate, 2, 4), 100us), "ack 2 msn 2");
}

TEST_F(ResponderRules, EndTheQpWithTheRightNak) {
  const auto changed = [](Packet packet, auto change) {
    change(packet);
    return packet;
  };
  const std::vector<std::pair<std::vector<Packet>, std::string>> cases{
      {{packet(write_middle, 0, 256)}, "nak 0x61 0"},
      {{packet(send_first, 0, 256), packet(write_last, 1, 4)}, "nak 0x61 1"},
      {{packet(send_first, 0, 100)}, "nak 0x61 0"},
      {{packet(send_first, 0, 256), packet(send_last, 1, 45)}, "nak 0x61 1"},
      {{packet(write_only, 0, 8, 9)}, "nak 0x61 0"},
      {{packet(write_first, 0, 256, 4097)}, "nak 0x62 0"},
      {{changed(packet(read_request, 0, 0, 8), [](Packet& read) { ++read.reth.rkey; })},
       "nak 0x62 0"},
      {{changed(packet(write_only, 0, 8, 8),
                [](Packet& write) { write.reth.address = ~0ULL - 3; })},
       "nak 0x62 0"},
      {{changed(packet(fetch_add, 0), [](Packet& add) { add.atomic.address += 4; })},
       "nak 0x61 0"}};
  for (const auto& [packets, nak] : cases) {
    open();
    std::string last;
    for (const Packet& each : packets) last = take(each);
    EXPECT_EQ(last, nak);
    EXPECT_EQ(take(packet(send_only, packets.back().psn.value())), "");
    EXPECT_THAT(delivered, ElementsAre());
  }
  access.atomics = false;
  open();
  EXPECT_EQ(take(packet(fetch_add, 0)), "nak 0x61 0");
}

TEST_F(ResponderRules, IgnoreTheKeyOfAnEmptyMessage) {
  access.rkey = 8;
  open();
  EXPECT_EQ(take(packet(write_only, 0)), "ack 0 msn 1");
  EXPECT_EQ(take(packet(read_request, 1)), "read 1 0B");
}

TEST_F(ResponderRules, WrapTheMsnWithThePsn) {
  const Record record;
  Packet request{.opcode = write_only};
  for (std::uint32_t count = 1; count < Psn::modulus; ++count, request.psn = request.psn + 1)
    qp->receive(record, request);
  EXPECT_EQ(take(packet(send_only, Psn::modulus - 1)), "ack 16777215 msn 0");
  EXPECT_EQ(take(packet(send_only, 0)), "ack 0 msn 1");
}

TEST_F(ResponderRules, LoseOnlyTheDamagedMessageOfAnUnreliableConnection) {
  open(Service::uc);
  for (const std::uint32_t psn : {0, 3, 4, 6, 7}) {
    const bool first = psn % 2 == 0;
    EXPECT_EQ(take(packet(opcode_of(Verb::send, first, !first, Service::uc), psn, first ? 256 : 1)),
              "");
  }
  EXPECT_THAT(delivered, ElementsAre(6));
}

TEST_F(ResponderRules, TakeOnlyDatagramsWithTheRightKey) {
  open(Service::ud);
  Packet wrong = packet(datagram, 9);
  wrong.deth.qkey = 1;
  for (const Packet& each : {wrong, packet(datagram, 4), packet(send_only, 5)})
    EXPECT_EQ(take(each), "");
  EXPECT_THAT(delivered, ElementsAre(4));
}

}  // namespace
}  // namespace rocelab
