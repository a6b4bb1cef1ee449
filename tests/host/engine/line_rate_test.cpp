#include "support/port_bench.hpp"
#include "wire/ethernet.hpp"

namespace rocelab::test {
namespace {

constexpr double least_share = 0.999;

/// The share of the wire that frames fill, from the first one's start to the last one's.
double share_of_wire(std::span<const Witnessed> frames) {
  std::uint64_t bytes = 0;
  for (const Witnessed& frame : frames.first(frames.size() - 1)) {
    bytes += ethernet::wire_bytes(frame.bytes.size());
  }
  return 1.0 * gbps(100).time_of(bytes) / (frames.back().first_bit - frames.front().first_bit);
}

/// Both ports send and receive at once, each with every record on.
class LineRateBothWays : public testing::TestWithParam<Engine> {
 protected:
  static constexpr std::array<std::size_t, 2> sides{0, 1};

  void connect(std::size_t count, std::uint32_t mtu) {
    for (const std::size_t side : sides) {
      for (std::size_t index = 0; index < count; ++index) {
        qps[side].push_back(bench.connect({.mtu = mtu, .acknowledge = true}, side));
      }
      next_psn[side].resize(count);
    }
  }

  /// Each QP sends `each` packets with this payload, and the peers send as much back for twice as
  /// long. Every packet asks for an ACK.
  void exchange(Verb verb, std::uint16_t payload, std::uint32_t each) {
    const Time start = bench.soon(2 * qps[0].size());
    Time end;
    std::array<std::vector<TrainId>, 2> trains;
    for (const std::size_t side : sides) {
      for (const Qpn qp : qps[side]) {
        trains[side].push_back(bench.port(side).start({.connection = qp,
                                                       .verb = verb,
                                                       .messages = each,
                                                       .message_size = {payload},
                                                       .start = start}));
      }
      for (std::size_t turn = 0; turn < each * qps[side].size(); ++turn) {
        const std::size_t index = turn % qps[side].size();
        const Packet packet{.opcode = opcode_of(verb, true, true),
                            .psn = Psn(next_psn[side][index]++),
                            .ack_request = true,
                            .payload_bytes = payload};
        end =
            bench.peer(side).send(bench.frame_for(qps[side][index], packet, side), start).last_bit;
      }
    }
    const std::size_t frames = each * qps[0].size();
    bench.run_past(end + (end - start));
    for (const std::size_t side : sides) {
      std::vector<Witnessed> sent = std::exchange(bench.peer(side).received, {});
      ASSERT_EQ(sent.size(), 2 * frames) << payload;
      // The last ACKs follow their requests, and so cannot fill the wire.
      while (sent.back().packet().is_ack()) sent.pop_back();
      ASSERT_GE(share_of_wire(sent), least_share) << "payload " << payload;
      for (const TrainId train : trains[side]) {
        bench.port(side).stop(train, bench.loop().now());
      }
    }
    expected += frames;
  }

  void expect_all_counted() {
    for (const std::size_t side : sides) {
      const Counters counters = bench.port(side).counters();
      EXPECT_EQ(counters.received, expected);
      EXPECT_EQ(counters.bad_icrc + counters.lost_records + counters.lost_reflexes, 0U);
      EXPECT_EQ(bench.records(Direction::received, side).size(), expected);
    }
  }

  PortBench bench{GetParam(), {.ports = 2}};
  std::array<std::vector<Qpn>, 2> qps;
  std::array<std::vector<std::uint32_t>, 2> next_psn;
  std::size_t expected = 0;
};
ROCELAB_ON_EVERY_ENGINE(LineRateBothWays);

TEST_P(LineRateBothWays, WithRawFramesOfEveryLength) {
  for (std::size_t length = ethernet::shortest; length <= 320; ++length) {
    // Long enough that rounding the first departure to a cycle is no part in a thousand.
    const std::size_t copies = 5us / gbps(100).time_of(ethernet::wire_bytes(length));
    const Time start = bench.soon();
    Time end;
    for (const std::size_t side : sides) {
      bench.port(side).send(foreign_frame(length), start, {.frames = copies});
      // Foreign frames are kept whole, which no host could keep up with for long.
      bench.port(side).record({.received = RecordFilter::nothing()});
      for (std::size_t copy = 0; copy < copies; ++copy) {
        end = bench.peer(side).send(foreign_frame(length), start).last_bit;
      }
    }
    bench.run_past(end);
    for (const std::size_t side : sides) {
      const std::vector<Witnessed> sent = std::exchange(bench.peer(side).received, {});
      ASSERT_EQ(sent.size(), copies);
      ASSERT_GE(share_of_wire(sent), least_share) << length;
      ASSERT_EQ(sent.back().bytes, foreign_frame(length));
    }
    expected += copies;
  }
  for (const std::size_t side : sides) EXPECT_EQ(bench.port(side).counters().foreign, expected);
}

TEST_P(LineRateBothWays, FromOneQpAtEveryShortLength) {
  connect(1, 512);
  for (std::uint16_t payload = 0; payload <= 264 && !HasFailure(); payload += 4) {
    exchange(Verb::send, payload, 400);
  }
  expect_all_counted();
}

TEST_P(LineRateBothWays, FromEveryTrainAtShortLengths) {
  connect(Port::max_trains, 512);
  const int step = seeds(1) > 1 ? 4 : 44;
  for (int payload = 0; payload <= 264 && !HasFailure(); payload += payload < 16 ? 4 : step) {
    exchange(Verb::send, static_cast<std::uint16_t>(payload), 3);
  }
  expect_all_counted();
}

TEST_P(LineRateBothWays, FromOneQpAtEachMtu) {
  connect(1, 4096);
  for (std::uint16_t payload = 256; payload <= 4096; payload *= 2)
    exchange(Verb::write, payload, 200);
  expect_all_counted();
}

TEST_P(LineRateBothWays, FromEveryTrainAtEachMtu) {
  connect(Port::max_trains, 4096);
  for (std::uint16_t payload = 256; payload <= 4096; payload *= 2)
    exchange(Verb::write, payload, 1);
  expect_all_counted();
}

/// With no ACKs in between, the scheduler alone must find a frame every 6.72 ns.
class LineRateOneWay : public Contract {};
ROCELAB_ON_EVERY_ENGINE(LineRateOneWay);

TEST_P(LineRateOneWay, FromAnyNumberOfTrains) {
  std::vector<Qpn> qps;
  for (const std::size_t count : {1, 2, 3, 5, 8, 9, 17, 100, 1024}) {
    while (qps.size() < count) qps.push_back(bench.connect());
    for (const std::uint64_t payload : {0, 8, 72, 200}) {
      const Time start = bench.soon(count);
      const std::uint64_t each = 4096 / count;
      std::vector<TrainId> trains;
      trains.reserve(count);
      for (const Qpn qp : qps) {
        trains.push_back(port.start({.connection = qp,
                                     .verb = Verb::send,
                                     .messages = each,
                                     .message_size = {payload},
                                     .start = start}));
      }
      bench.run_past(start + 100us);
      const std::vector<Witnessed> sent = std::exchange(peer.received, {});
      ASSERT_EQ(sent.size(), count * each);
      EXPECT_GE(share_of_wire(sent), least_share) << count << " trains of " << payload;
      for (const TrainId train : trains) port.stop(train, bench.loop().now());
    }
  }
}

}  // namespace
}  // namespace rocelab::test
