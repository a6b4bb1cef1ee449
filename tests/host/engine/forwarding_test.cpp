#include "support/port_bench.hpp"
#include "testbed/testbed.hpp"
#include "wire/ethernet.hpp"

namespace rocelab::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

/// Frames go from host 1, on port 0, to host 2, on port 1.
class InLine : public testing::TestWithParam<Engine> {
 protected:
  static Frame passing(std::uint32_t psn, std::uint16_t payload = 1000,
                       IpVersion version = IpVersion::v4) {
    Route route{.source_mac = Mac{1},
                .destination_mac = Mac{2},
                .source = sim::simulated_address(1, version),
                .destination = sim::simulated_address(2, version)};
    if (psn % 2 == 1) route.vlan = 5;
    return build_frame(route, {.opcode = Opcode::send_only,
                               .destination_qp = Qpn{77},
                               .psn = Psn(psn),
                               .traffic_class = default_traffic_class,
                               .payload_bytes = payload});
  }

  void forward(const Forwarding& forwarding) {
    ingress.forward_to(egress, forwarding);
    start = bench.soon();
  }

  void flood(std::uint32_t frames, std::uint16_t payload = 1000) {
    for (std::uint32_t psn = 0; psn < frames; ++psn) sender.send(passing(psn, payload), start);
  }

  PortBench bench{GetParam(), {.ports = 2}};
  Port& ingress = bench.port(0);
  Port& egress = bench.port(1);
  Peer& sender = bench.peer(0);
  std::vector<Witnessed>& came = bench.peer(1).received;
  Time start;
};
ROCELAB_ON_EVERY_ENGINE(InLine);

TEST_P(InLine, FramesPassWholeAfterTheLatency) {
  for (const Duration latency :
       {Forwarding::min_latency, Duration(777ns), Forwarding::max_latency}) {
    forward({.latency = latency});
    std::vector<Witnessed> sent;
    for (const std::size_t length : {60, 64, 65, 128, 1514, 9596}) {
      sent.push_back(sender.send(foreign_frame(length), start += Duration(2'000'419)));
    }
    bench.run_past(start + 5us);
    ASSERT_EQ(came.size(), sent.size());
    for (std::size_t index = 0; index < sent.size(); ++index) {
      EXPECT_EQ(came[index].bytes, sent[index].bytes);
      EXPECT_TRUE(near(came[index].first_bit, sent[index].last_bit + latency, one_cycle)) << index;
    }
    came.clear();
  }
}

TEST_P(InLine, BothWaysKeepUpWithLineRate) {
  egress.forward_to(ingress, {});
  for (const std::size_t side : {0, 1})
    bench.port(side).record({RecordFilter::nothing(), RecordFilter::nothing()});
  for (const std::size_t length : {60, 61, 65, 66, 129, 193, 1500}) {
    forward({});
    Witnessed last;
    for (std::uint64_t index = 0; index < 2000; ++index)
      last = bench.peer(index % 2).send(foreign_frame(length, index), start);
    bench.run_past(last.last_bit + 5us);
    for (const std::size_t side : {0, 1}) {
      const std::vector<Witnessed> sent = std::exchange(bench.peer(side).received, {});
      ASSERT_EQ(sent.size(), 1000U) << length;
      EXPECT_EQ(sent.back().bytes, foreign_frame(length, 1999 - side));
      EXPECT_TRUE(
          near(sent.back().first_bit, last.last_bit + Forwarding::min_latency, 2 * one_cycle))
          << length;
    }
  }
}

TEST_P(InLine, DamagedFramesPausesAndOurOwnStay) {
  const Qpn qp = bench.connect({.acknowledge = true});
  forward({});
  sender.send(passing(0), start, true);
  sender.send(foreign_frame(40), start);
  sender.send(foreign_frame(9700), start);
  sender.send(build_pause(Mac{1}, {}), start);
  sender.send(bench.frame_for(qp, write_only(0)), start);
  sender.send(passing(6), start);
  bench.run_past(start + 3us);
  ingress.stop_forwarding();
  sender.send(passing(7), bench.soon());
  bench.run_past(bench.soon() + 2us);

  EXPECT_THAT(psns_of(came), ElementsAre(6));
  EXPECT_THAT(psns_of(sender.received), ElementsAre(0));
}

TEST_P(InLine, TheQueueDrainsAtItsRateAndDropsPastItsCapacity) {
  forward({.rate = gbps(10), .capacity = Bytes{100'000}});
  flood(300);
  bench.run_past(start + 200us);

  // While 300 came, 30 left; and 94 fit.
  EXPECT_NEAR(static_cast<double>(came.size()), 124, 1);
  std::uint64_t bytes = 0;
  for (const Witnessed& frame : came) {
    ASSERT_TRUE(near(frame.first_bit, came[0].first_bit + gbps(10).time_of(bytes), one_cycle));
    bytes += ethernet::wire_bytes(frame.bytes.size());
  }
  const Counters counters = egress.counters();
  EXPECT_EQ(counters.forwarded, came.size());
  EXPECT_EQ(counters.queue_drops, 300 - came.size());
  EXPECT_FALSE(invalidity_of(egress));
}

TEST_P(InLine, TheQueueHoldsFourMegabytesAndSaysWhenItOverflows) {
  forward({.rate = Rate{10'000'000}});
  flood(1100, 4000);
  bench.run_past(start + 4s);

  EXPECT_GT(came.size() * passing(0, 4000).size(), 4'000'000U);
  for (std::uint32_t psn = 0; psn < came.size(); ++psn)
    ASSERT_EQ(came[psn].bytes, passing(psn, 4000));
  EXPECT_EQ(egress.counters().lost_frames, 1100 - came.size());
  EXPECT_THAT(must(invalidity_of(egress)), HasSubstr("no room"));
}

TEST_P(InLine, MarksRiseWithTheDepth) {
  for (const bool at_enqueue : {true, false}) {
    forward({.rate = Rate{100'000'000}, .marking = Marking{{26'200}, {157'200}, 0.5, at_enqueue}});
    flood(1400, 72);  // of 134 and 138 bytes
    bench.run_past(start + 20ms);
    ASSERT_EQ(came.size(), 1400U);

    // The queue fills at once, so its depth rises with the PSN on entering, and falls on leaving.
    const auto marks = [&](std::uint32_t shallowest, std::uint32_t deepest) {
      double count = 0;
      for (std::uint32_t depth = shallowest; depth < deepest; ++depth) {
        count += came[at_enqueue ? depth : 1399 - depth].packet().is_marked() ? 1 : 0;
      }
      return count / (deepest - shallowest);
    };
    EXPECT_EQ(marks(0, 185), 0);
    EXPECT_NEAR(marks(193, 674), 0.125, 0.05);
    EXPECT_NEAR(marks(674, 1155), 0.375, 0.07);
    EXPECT_EQ(marks(1165, 1390), 1);
    for (const Witnessed& frame : std::exchange(came, {})) {
      ASSERT_EQ(frame.bytes, build_frame(must(parse_frame(frame.bytes)).route, frame.packet()));
    }
  }
}

TEST_P(InLine, TheSenderIsPausedBetweenXoffAndXon) {
  forward({.rate = gbps(1), .pausing = Pausing{{50'000}, {20'000}, only(3), 20'000}});
  flood(60);
  bench.run_past(start + 1ms);

  ASSERT_GE(sender.received.size(), 3U);
  EXPECT_TRUE(
      near(sender.received[0].first_bit, start + 49 * 87ns + Forwarding::min_latency, 200ns));
  for (std::size_t index = 0; index + 1 < sender.received.size(); ++index) {
    EXPECT_EQ(parse_pause(sender.received[index].bytes), Pause::of(only(3), 20'000));
    EXPECT_LE(sender.received[index + 1].first_bit - sender.received[index].first_bit, 51'220ns);
  }
  EXPECT_EQ(parse_pause(sender.received.back().bytes), Pause::of(only(3), 0));
  EXPECT_TRUE(near(sender.received.back().first_bit, came.at(41).first_bit, 100ns));
}

TEST_P(InLine, TheQueueObeysPauses) {
  egress.arm({.pausable = all_priorities});
  forward({});
  const Time ends =
      bench.peer(1).send(build_pause(Mac{2}, Pause::of(only(3), 1000)), start).last_bit + 200ns +
      5120ns;
  start += 1us;
  flood(3);
  bench.run_past(start + 10us);
  ASSERT_THAT(psns_of(came), ElementsAre(0, 1, 2));
  EXPECT_TRUE(near(came[0].first_bit, ends, 2 * one_cycle));
}

TEST_P(InLine, RulesActOnPassingFrames) {
  const auto rule = [&](std::uint32_t psn, Action action, Duration after = Rule::min_delay) {
    ingress.add_rule({.path = Path::forwarded,
                      .qp = Qpn{77},
                      .psn = Psn(psn),
                      .action = action,
                      .after = after,
                      .answer = action == Action::answer ? foreign_frame(99) : Frame()});
  };
  rule(0, Action::drop);
  rule(1, Action::mark);
  rule(2, Action::corrupt);
  rule(3, Action::delay, 2500ns);
  rule(4, Action::duplicate);
  rule(5, Action::answer);
  rule(6, Action::mark);
  forward({});
  std::vector<Time> ends(7);
  for (std::uint32_t psn = 0; psn < ends.size(); ++psn)
    ends[psn] = sender.send(passing(psn, 1000, IpVersion::v6), start + psn * 1us).last_bit;
  bench.run_past(start + 10us);

  ASSERT_THAT(psns_of(came), ElementsAre(1, 2, 4, 4, 5, 3, 6));
  for (const Witnessed& frame : came) {
    const std::uint32_t psn = frame.packet().psn.value();
    EXPECT_EQ(frame.packet().is_marked(), psn == 1 || psn == 6);
    EXPECT_EQ(must(parse_frame(frame.bytes)).icrc_ok, psn != 2);
  }
  EXPECT_TRUE(near(came[3].first_bit, came[2].first_bit + Rule::min_delay, one_cycle));
  EXPECT_TRUE(near(came[5].first_bit, ends[3] + Forwarding::min_latency + 2500ns, 2 * one_cycle));
  ASSERT_EQ(sender.received.size(), 1U);
  EXPECT_EQ(sender.received[0].bytes, foreign_frame(99));
  EXPECT_TRUE(near(sender.received[0].first_bit, ends[5] + Rule::min_delay, one_cycle));
}

TEST_P(InLine, AWithheldFrameDoesNotHoldUpTheNext) {
  ingress.add_rule({.path = Path::forwarded, .psn = Psn(0), .action = Action::drop});
  ingress.add_rule({.path = Path::forwarded, .psn = Psn(1), .action = Action::delay, .after = 9us});
  forward({});
  sender.send(passing(0, 4096), start);
  sender.send(passing(1, 4096), start);
  const Time end = sender.send(passing(2, 0), start).last_bit;
  bench.run_past(start + 12us);

  ASSERT_THAT(psns_of(came), ElementsAre(2, 1));
  EXPECT_TRUE(near(came[0].first_bit, end + Forwarding::min_latency, one_cycle));
  EXPECT_EQ(came[1].bytes, passing(1, 4096));
}

TEST_P(InLine, TooManyDelayedFramesAreCounted) {
  ingress.add_rule(
      {.path = Path::forwarded, .repeats = true, .action = Action::delay, .after = 20us});
  for (const std::uint64_t lost : {8, 16}) {
    forward({});
    flood(Port::max_held_forwards + 8);
    bench.run_past(start + 30us);
    EXPECT_EQ(std::exchange(came, {}).size(), Port::max_held_forwards);
    EXPECT_EQ(ingress.counters().lost_frames, lost);
  }
}

TEST_P(InLine, AHairpinSwapsTheMacs) {
  ingress.forward_to(ingress, {.latency = 400ns, .hairpin = Hairpin{Mac{1}, Mac{2}}});
  const auto between = [&](Mac source, Mac destination) {
    Frame frame = passing(0);
    put_big_endian(std::span(frame).first(6), number_of(destination));
    put_big_endian(std::span(frame).subspan(6, 6), number_of(source));
    return frame;
  };
  start = bench.soon();
  const Time end = sender.send(between(Mac{1}, ingress.mac()), start).last_bit;
  sender.send(between(Mac{3}, ingress.mac()), start);
  sender.send(between(Mac{1}, Mac{2}), start);
  sender.send(between(Mac{2}, ingress.mac()), start);
  bench.run_past(start + 3us);

  ASSERT_EQ(sender.received.size(), 2U);
  EXPECT_EQ(sender.received[0].bytes, between(ingress.mac(), Mac{2}));
  EXPECT_EQ(sender.received[1].bytes, between(ingress.mac(), Mac{1}));
  EXPECT_TRUE(near(sender.received[0].first_bit, end + 400ns, one_cycle));
  EXPECT_TRUE(came.empty());
}

TEST_P(InLine, WhatTheEngineCannotDoIsRefused) {
  EXPECT_THAT(error_of<RunError>([&] { forward({.latency = 10ns}); }),
              HasSubstr("latency of 10ns"));
  EXPECT_THAT(error_of<RunError>([&] { forward({.capacity = Bytes{5'000'000}}); }),
              HasSubstr("holds 4MiB"));
}

}  // namespace
}  // namespace rocelab::test
