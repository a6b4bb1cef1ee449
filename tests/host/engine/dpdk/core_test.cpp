#include "engine/dpdk/live_engine.hpp"
#include "engine/dpdk/poller.hpp"
#include "support/allocations.hpp"
#include "support/port_bench.hpp"
#include "support/shell.hpp"

namespace rocelab::test {
namespace {

using testing::HasSubstr;
using testing::Optional;

const Route own_route = PortBench::route();

/// A polling core that the test turns by hand.
class SteppedPoller : public testing::Test, private CoreClock {
 protected:
  Port& open(Nic& nic, const Timing& timing = {}) {
    const PortSetup setup{.mac = own_route.source_mac, .blank_payloads = true};
    engine = std::make_unique<DpdkEngine>(loop, static_cast<CoreClock&>(*this),
                                          std::vector{DpdkPortSetup{&nic, setup, timing}},
                                          [this](bool /*waits*/) { turn(); });
    Port& port = engine->port(0);
    qp = port.open();
    port.connect(qp, {.route = own_route,
                      .peer_qp = Qpn{7},
                      .acknowledge = true,
                      .nak_gaps = true,
                      .notify_marks = true,
                      .serve_reads = true});
    return port;
  }

  void turn() { engine->poller(0).poll(); }
  void turn_for(Duration span) {
    for (const Time end = time + span; time < end; time += 100ns) turn();
  }
  std::size_t collect() const {
    std::size_t count = 0;
    ring->collect([&](Octets /*frame*/, std::optional<Time> /*held*/) { ++count; });
    return count;
  }
  Frame frame_for(Packet packet) const {
    Route back = own_route;
    std::swap(back.source_mac, back.destination_mac);
    packet.destination_qp = qp;
    return build_frame(back, packet);
  }

  Time time;
  sim::World world;
  Loop loop{world};
  std::unique_ptr<RingEnd> ring = open_ring({.name = "eth7"}, [this] { return time; });
  std::unique_ptr<DpdkEngine> engine;
  Qpn qp{};

 private:
  Time now() const override { return time; }
};

TEST_F(SteppedPoller, TakesNothingFromTheHeapForAFrame) {
  Port& port = open(ring->nic());
  port.add_rule({.nth = 50, .repeats = true, .action = Action::duplicate, .after = 1us});
  port.start({.connection = qp,
              .messages = 100'000,
              .message_size = {3000},
              .pace = gbps(40),
              .rewind_on_nak = true});
  port.send(foreign_frame(200), time, {.frames = 100'000, .pace = 3us});
  std::size_t sent = 0;
  std::size_t taken = 0;
  for (std::uint32_t psn = 0; psn < 3000; ++psn) {
    for (const Packet& packet : {psn % 2 == 0 ? marked(write_only(psn)) : read_request(psn, 900),
                                 write_only(psn + 5), psn % 100 == 0 ? nak(psn) : ack(psn)})
      ring->offer(frame_for(packet), time, false);
    const std::size_t before = allocations();
    turn_for(1us);
    // Tables are made when they are first needed.
    if (psn >= 10) taken += allocations() - before;
    sent += collect();
  }
  EXPECT_GT(sent, 20'000U);
  EXPECT_EQ(taken, 0U);
  EXPECT_EQ(engine->invalidity(), std::nullopt);
}

TEST_F(SteppedPoller, CountsFramesThatFindTheQueueFull) {
  Port& port = open(ring->nic());
  port.record({RecordFilter::nothing(), RecordFilter::nothing()});
  for (int count = 0; count < 1500; ++count) ring->offer(foreign_frame(60), time, false);
  turn_for(10us);
  EXPECT_GT(engine->timing_quality().missed, 0U);
  EXPECT_EQ(engine->timing_quality().missed + port.counters().received, 1500U);
  EXPECT_THAT(engine->invalidity(), Optional(HasSubstr("eth7 missed frames")));
}

TEST_F(SteppedPoller, CountsFramesThatFindThePoolEmpty) {
  open(ring->nic()).start({.connection = qp, .messages = 900, .message_size = {8}});
  turn_for(200us);
  const std::size_t sent = collect();
  EXPECT_LT(sent, 900U);
  EXPECT_EQ(engine->timing_quality().empty_pool + sent, 900U);
  EXPECT_THAT(engine->invalidity(), Optional(HasSubstr("eth7 had no buffer")));
}

TEST_F(SteppedPoller, CountsBurstsThatThePortDoesNotTake) {
  const Scratch scratch;
  Nic& lonely =
      *open_nics({DeviceName::parse("net_memif0,role=server,socket=" + scratch.path("s"))}).front();
  open(lonely).start({.connection = qp, .message_size = {8}});
  turn_for(1us);
  EXPECT_GT(engine->timing_quality().partial_sends, 0U);
  EXPECT_THAT(engine->invalidity(), Optional(HasSubstr("took only part of a burst")));
}

TEST_F(SteppedPoller, AnAbsenceSpoilsARunOnlyIfSomethingWasDueOrCame) {
  for (const bool sending : {false, true}) {
    time = Time();
    Port& port = open(ring->nic(), {.max_poll_gap = 100us});
    time += 1ms;
    EXPECT_EQ(engine->timing_quality().descheduled, 1U);
    EXPECT_EQ(engine->invalidity(), std::nullopt);

    if (sending) {
      port.start({.connection = qp, .message_size = {8}, .start = time + 50us});
    } else {
      ring->offer(frame_for(write_only(0)), time + 50us, false);
    }
    time += 2ms;
    const TimingQuality kept = engine->timing_quality();
    EXPECT_EQ(kept.longest_absence, 2ms);
    EXPECT_GE(sending ? kept.lateness : kept.stamp_lateness, 1950us);
    EXPECT_THAT(engine->invalidity(), Optional(HasSubstr("was descheduled for 2ms")));
  }
}

TEST(NicClock, FollowsACrystalOfItsOwnRateAndOrigin) {
  struct : CoreClock {
    Time now() const override { return time; }
    Time time{1s};
  } core;
  const auto ticks_at = [](Time time) {
    return 987'654'321 + static_cast<std::uint64_t>(time.time_since_epoch().count() / 6401);
  };
  NicClock clock(core, [&] { return ticks_at(core.time); });
  EXPECT_FALSE(clock.ready());
  clock.resample(core.time += 30ms);
  ASSERT_TRUE(clock.ready());
  for (const Time time : {core.time - 1ms, core.time + 20ms}) {
    EXPECT_TRUE(near(clock.time_of(ticks_at(time)), time, 20ns));
    EXPECT_NEAR(static_cast<double>(clock.ticks_of(time)), static_cast<double>(ticks_at(time)), 3);
  }
}

/// `net_ring` gives back what it is sent.
TEST(LiveCore, SendsATrainToItselfInOrderAndAcknowledgesIt) {
  Nic& nic = *open_nics({DeviceName::parse("net_ring0")}).front();
  const Cores before = allowed_cores();
  {
    LiveEngine live({{&nic,
                      {.mac = own_route.source_mac, .blank_payloads = true},
                      Timing::of(nic.facts(), {}, false),
                      before.back()}},
                    [] {});
    Port& port = live.engine().port(0);
    Route route = own_route;
    route.destination_mac = route.source_mac;
    const Qpn from = port.open();
    const Qpn to = port.open();
    port.connect(from, {.route = route, .peer_qp = to});
    port.connect(to, {.route = route, .peer_qp = from, .acknowledge = true});
    std::vector<Order> orders;
    std::uint64_t acks = 0;
    const Subscription listening = port.listen([&](const Record& record) {
      if (record.received() && record.connection == to) orders.push_back(record.order);
      if (record.received() && record.connection == from) ++acks;
    });
    port.start({.connection = from,
                .messages = 500,
                .message_size = {4000},
                .start = port.earliest(8),
                .window = 64});
    ASSERT_TRUE(live.loop().run_until([&] { return acks == 500; }, live.loop().now() + 1min));
    EXPECT_EQ(orders, std::vector(2000, Order::expected));
    EXPECT_THAT(live.engine().timing_quality().cores, testing::ElementsAre(before.back()));
  }
  EXPECT_EQ(allowed_cores(), before);
}

}  // namespace
}  // namespace rocelab::test
