#include "support/port_bench.hpp"
#include "testbed/testbed.hpp"

namespace rocelab::test {
namespace {

using testing::HasSubstr;

TEST(Driver, WrapsSmallRingsUnderHeavyStalls) {
  PortBench bench(Engine::rtl,
                  {.card = {.stall_percent = 70}, .rings = {.commands = 64, .records = 64}});
  const Time start = bench.soon() + 300us;
  for (int index = 0; index < 200; ++index) {
    bench.port().send(foreign_frame(100, index), start + index * 200ns);
  }
  bench.run_past(start + 100us);

  ASSERT_EQ(bench.peer().received.size(), 200U);
  const std::vector<Record> records = bench.records(Direction::sent);
  ASSERT_EQ(records.size(), 200U);
  for (std::size_t index = 0; index < 200; ++index) {
    EXPECT_EQ(bench.peer().received[index].bytes, foreign_frame(100, index));
    EXPECT_EQ(records[index].number, index);
  }
}

TEST(Driver, CountsEveryLostRecordAndLeavesAGap) {
  PortBench bench(Engine::rtl, {.rings = {.records = 64}});
  const Time start = bench.soon();
  for (int index = 0; index < 4000; ++index)
    bench.peer().send(foreign_frame(60 + index % 99), start);
  bench.peer().send(foreign_frame(60), start + 400us);
  bench.run_past(start + 400us);

  const Counters counters = bench.port().counters();
  const std::vector<Record> records = bench.records(Direction::received);
  EXPECT_EQ(counters.received, 4001U);
  EXPECT_GT(counters.lost_records, 0U);
  EXPECT_EQ(records.size() + counters.lost_records, 4001U);
  EXPECT_EQ(records.back().number, 4000U);
  for (const Record& record : records) ASSERT_EQ(record.bytes, foreign_frame(record.length));
  EXPECT_THAT(must(invalidity_of(bench.port())), HasSubstr("records"));
}

TEST(Driver, KeepsTwoPortsApart) {
  PortBench bench(Engine::rtl, {.ports = 2});
  const std::array qps{bench.connect({}, 0), bench.connect({}, 1)};
  const Time start = bench.soon();
  for (std::size_t side = 0; side < 2; ++side) {
    bench.port(side).start({.connection = qps[side], .messages = 30 + side, .start = start});
  }
  bench.run_past(start + 2us);

  for (std::size_t side = 0; side < 2; ++side) {
    EXPECT_EQ(bench.peer(side).received.size(), 30 + side);
    EXPECT_EQ(bench.records(Direction::sent, side).size(), 30 + side);
    EXPECT_EQ(must(parse_frame(bench.peer(side).received.at(0).bytes)).route,
              PortBench::route(side));
  }
}

TEST(Driver, SkipsIdleTime) {
  PortBench bench(Engine::rtl);
  const Qpn qp = bench.connect();
  const Time start = bench.soon();
  bench.port().start({.connection = qp, .messages = 2, .start = start, .pace = 100ms});
  bench.run_past(start);
  const std::uint64_t before = bench.card().cycles_simulated();
  bench.run_past(start + 100ms);

  EXPECT_EQ(bench.peer().received.size(), 2U);
  EXPECT_LT(bench.card().cycles_simulated() - before, 500U);
}

TEST(Driver, GivesARecordThatCameAsAPollEnded) {
  PortBench bench(Engine::rtl);
  for (std::size_t step = 1; step <= 100; ++step) {
    const Time start = bench.soon();
    bench.peer().send(foreign_frame(60), start);
    bench.peer().send(foreign_frame(60), start + step * 50ns);
    const auto both = [&] { return bench.records(Direction::received).size() == 2 * step; };
    bench.loop().run_until(both, start + 1s);
    ASSERT_LT(bench.loop().now() - start, 5us + bench.port().round_trip()) << step;
  }
}

TEST(Watchdog, StopsTrafficAndPausesWhenTheHostDies) {
  PortBench bench(Engine::xrt, {.ports = 2});
  // An unread record would keep the simulation from skipping.
  for (const std::size_t side : {0, 1})
    bench.port(side).record({RecordFilter::nothing(), RecordFilter::nothing()});
  const Time start = bench.soon();
  bench.port(1).start(
      {.connection = bench.connect({}, 1), .messages = 99, .start = start, .pace = 100ms});
  // A queue that takes eight seconds to drain, so that its sender is kept paused.
  bench.port(0).forward_to(bench.port(1),
                           {.rate = Forwarding::min_rate, .pausing = Pausing{{9000}, {1000}}});
  for (int frame = 0; frame < 110; ++frame) bench.peer(0).send(foreign_frame(9000), start);
  bench.run_past(start + 200ms);

  const Time died = bench.world().now();
  const Time end = died + AlveoCard::watchdog + 1s;
  while (bench.world().now() < end) bench.world().advance(end);
  for (const std::size_t side : {0, 1}) {
    // Skipped time is counted in the MACs' cycles, which are 7% shorter than the watchdog's own.
    const Duration last = bench.peer(side).received.back().first_bit - died;
    EXPECT_GT(last, AlveoCard::watchdog * 5 / 6);
    EXPECT_LE(last, AlveoCard::watchdog);
  }
  EXPECT_TRUE(parse_pause(bench.peer(0).received.back().bytes));
  EXPECT_THAT(error_of<RunError>([&] { bench.port().counters(); }), HasSubstr("watchdog"));
}

/// A card whose registers all read the same.
class BlankCard final : public Card {
 public:
  std::uint32_t read(std::uint32_t /*offset*/) override { return 0xffffffff; }
  void write(std::uint32_t /*offset*/, std::uint32_t /*value*/) override {}
  std::unique_ptr<CardBuffer> allocate(std::size_t /*size*/) override { return nullptr; }
  bool may_have_records() override { return true; }
  CardTiming timing() const override { return {}; }
};

TEST(Driver, RefusesACardWithAnotherDesign) {
  sim::World world;
  Loop loop(world);
  BlankCard card;
  EXPECT_THAT(error_of<RunError>([&] { FpgaEngine(loop, card, {PortSetup()}); }),
              HasSubstr("does not hold rocelab's design"));
}

TEST(Driver, RefusesALinkFasterThanTheMac) {
  EXPECT_THAT(error_of<RunError>([] { PortBench(Engine::rtl, {.rate = gbps(200)}); }),
              HasSubstr("up to 100Gbps"));
}

}  // namespace
}  // namespace rocelab::test
