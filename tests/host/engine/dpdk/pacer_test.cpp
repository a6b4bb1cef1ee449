#include "support/port_bench.hpp"
#include "wire/ethernet.hpp"

namespace rocelab::test {
namespace {

/// A NIC whose core polls each microsecond, which is far coarser than a byte time.
BenchOptions nic_that_paces_by(Pacing pacing, Rate rate = gbps(100)) {
  const NicFacts facts{.kind = NicFacts::Kind::physical,
                       .has_tx_scheduling = pacing == Pacing::scheduled};
  return {.rate = rate,
          .nic = {.facts = facts,
                  .timing = Timing::of(facts, pacing, true),
                  .poll_period = 1us,
                  .blank_payloads = true}};
}

constexpr std::uint64_t paced_frames = 12;
const std::size_t paced_bytes =
    ethernet::wire_bytes(frame_length(IpVersion::v4, false, Opcode::write_only, 256));

/// The first bits of a train of WRITEs with this gap, as the cable carried them.
std::vector<Time> departures(PortBench& bench, Qpn qp, Duration gap) {
  bench.peer().received.clear();
  const Time start = bench.soon();
  const TrainId train = bench.port().start({.connection = qp,
                                            .messages = paced_frames,
                                            .message_size = {256},
                                            .start = start,
                                            .pace = gap});
  bench.run_past(start + static_cast<std::int64_t>(paced_frames) * gap);
  bench.port().stop(train, bench.soon());
  std::vector<Time> times;
  for (const Witnessed& frame : bench.peer().received) {
    if (parse_frame(frame.bytes)) times.push_back(frame.first_bit);
  }
  EXPECT_EQ(times.size(), paced_frames);
  return times;
}

Duration worst_error(const std::vector<Time>& times, Duration gap) {
  Duration worst{};
  for (std::size_t index = 1; index < times.size(); ++index)
    worst = std::max(worst, std::chrono::abs(times[index] - times[index - 1] - gap));
  return worst;
}

TEST(Fillers, MakeEveryGapThatOneOrTwoOfThemCanToWithinAByteTime) {
  PortBench bench(Engine::dpdk, nic_that_paces_by(Pacing::filler));
  bench.port().record({.sent = RecordFilter::nothing()});
  const Qpn qp = bench.connect();
  const Rate rate = bench.port().rate();
  EXPECT_EQ(
      worst_error(departures(bench, qp, rate.time_of(paced_bytes)), rate.time_of(paced_bytes)), 0s);
  for (std::size_t idle = ethernet::wire_bytes(0); idle < 1800; ++idle) {
    const Duration gap = rate.time_of(paced_bytes + idle);
    ASSERT_EQ(worst_error(departures(bench, qp, gap), gap), 0s) << idle << " idle bytes";
  }
}

TEST(Fillers, MakeRandomGapsToWithinAByteTimeOnAnyLink) {
  Random random(1);
  for (const Rate rate : {gbps(10), gbps(25), gbps(100), gbps(200)}) {
    PortBench bench(Engine::dpdk, nic_that_paces_by(Pacing::filler, rate));
    const Qpn qp = bench.connect();
    const Duration least = rate.time_of(paced_bytes + ethernet::wire_bytes(0));
    for (std::uint64_t left = seeds(60); left > 0; --left) {
      const Duration gap = least + Duration(random.between(0, 100 << random.between(0, 19)));
      const std::vector<Time> times = departures(bench, qp, gap);
      ASSERT_LE(worst_error(times, gap), rate.time_of(1)) << gap.count() << " ps";
      ASSERT_TRUE(
          near(times.back() - times.front(), gap * (std::ssize(times) - 1), rate.time_of(1)));
      for (const Witnessed& frame : bench.peer().received) {
        ASSERT_GE(frame.bytes.size(), ethernet::shortest);
        ASSERT_LE(frame.bytes.size(), 1514U);
      }
    }
    EXPECT_EQ(bench.dpdk().invalidity(), std::nullopt);
  }
}

TEST(Fillers, KeepTheMeanOfAGapThatIsTooShortForOne) {
  PortBench bench(Engine::dpdk, nic_that_paces_by(Pacing::filler));
  const Rate rate = bench.port().rate();
  const Duration gap = rate.time_of(paced_bytes + 30);
  const std::vector<Time> times = departures(bench, bench.connect(), gap);
  EXPECT_TRUE(near(times.back() - times.front(), gap * (std::ssize(times) - 1),
                   rate.time_of(ethernet::wire_bytes(0))));
}

TEST(Fillers, AreAddressedToTheirSender) {
  PortBench bench(Engine::dpdk, nic_that_paces_by(Pacing::filler));
  departures(bench, bench.connect(), 1us);
  const Octets filler = bench.peer().received.front().bytes;
  EXPECT_EQ(Mac{big_endian(filler.first(6))}, bench.port().mac());
  EXPECT_EQ(Mac{big_endian(filler.subspan(6, 6))}, bench.port().mac());
}

TEST(Scheduling, LeavesTheGapsToTheNicAndSendsNoFiller) {
  PortBench bench(Engine::dpdk, nic_that_paces_by(Pacing::scheduled));
  const Duration gap(250'500);
  EXPECT_LE(worst_error(departures(bench, bench.connect(), gap), gap), Duration(1));
  EXPECT_EQ(bench.peer().received.size(), paced_frames);
}

TEST(TscPacing, IsAsCoarseAsTheCoreAndSaysSo) {
  PortBench bench(Engine::dpdk, nic_that_paces_by(Pacing::tsc));
  const Duration gap(2'250'500);
  const Duration error = worst_error(departures(bench, bench.connect(), gap), gap);
  EXPECT_GT(error, 200ns);
  EXPECT_LE(error, bench.dpdk().timing_quality().lateness);
  EXPECT_LE(bench.dpdk().timing_quality().lateness, 1us);
}

TEST(ChoiceOfPacing, IsTheBestThatThePortHas) {
  NicFacts nic{.name = "eth", .kind = NicFacts::Kind::physical, .has_tx_scheduling = true};
  EXPECT_EQ(Timing::of(nic, {}, true).pacing, Pacing::scheduled);
  nic.has_tx_scheduling = false;
  EXPECT_EQ(Timing::of(nic, {}, true).pacing, Pacing::filler);
  EXPECT_EQ(Timing::of(nic, {}, false).pacing, Pacing::tsc);
  EXPECT_THAT(error_of([&] { Timing::of(nic, Pacing::scheduled, true); }),
              testing::HasSubstr("tx_pp=500"));
  nic.kind = NicFacts::Kind::kernel;
  EXPECT_EQ(Timing::of(nic, {}, true).pacing, Pacing::tsc);
  EXPECT_THAT(error_of([&] { Timing::of(nic, Pacing::filler, true); }),
              testing::HasSubstr("no wire to fill"));
}

}  // namespace
}  // namespace rocelab::test
