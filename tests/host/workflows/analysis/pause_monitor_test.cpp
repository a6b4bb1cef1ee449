#include "workflows/analysis/pause_monitor.hpp"

#include <gtest/gtest.h>

namespace rocelab::test {
namespace {

TEST(PauseMonitor, AResumeEndsOnlyThePauseOfItsOwnPriority) {
  analysis::PauseMonitor monitor(gbps(100));
  const auto send = [&](Duration at, Priority priority, std::uint16_t quanta) {
    monitor.add(Mac{1}, Pause::of(only(priority), quanta), {.time = Time(at)});
  };
  // At 100 Gb/s, 65,535 quanta last 335.5 us.
  send(0us, 3, Pause::max_quanta);
  send(10us, 4, Pause::max_quanta);
  send(20us, 4, 0);
  EXPECT_TRUE(monitor.paused_since(Time(335us)));
  EXPECT_FALSE(monitor.paused_since(Time(336us)));

  send(30us, 3, 0);
  EXPECT_TRUE(monitor.paused_since(Time(30us)));
  EXPECT_FALSE(monitor.paused_since(Time(31us)));
}

/// Ten pauses of the longest time, `period` apart, with or without traffic just before each.
analysis::Analysis refreshed(Duration period, std::optional<Rate> link_rate,
                             bool with_traffic = false) {
  analysis::PauseMonitor monitor(link_rate);
  for (std::uint64_t index = 0; index < 10; ++index) {
    const Time now(period * static_cast<std::int64_t>(index));
    if (with_traffic) monitor.note_payload(Mac{2}, default_traffic_class, now, gbps(1));
    monitor.add(Mac{1}, Pause::of(only(3), Pause::max_quanta), {.frame = index + 1, .time = now});
  }
  analysis::Analysis result{.duration = 9 * period};
  monitor.report(result);
  return result;
}

TEST(PauseMonitor, InfersTheRateFromRefreshesUnlessItIsGivenOrTrafficPasses) {
  using enum analysis::LinkRate::Basis;
  using enum analysis::FindingKind;
  for (const std::uint64_t rate : {10, 25, 40, 50, 100}) {
    const analysis::Analysis found =
        refreshed(gbps(rate).time_of(Pause::max_quanta * Pause::quantum_bytes) / 2, {});
    EXPECT_EQ(found.link_rate.rate, gbps(rate));
    EXPECT_EQ(found.link_rate.basis, pause_refresh);
    EXPECT_TRUE(found.has(pause_storm));
  }
  for (const auto& [found, basis] :
       {std::pair{refreshed(671us, gbps(100)), given}, {refreshed(671us, {}, true), assumed}}) {
    EXPECT_EQ(found.link_rate.basis, basis);
    EXPECT_EQ(found.warnings.empty(), basis == given);
    EXPECT_TRUE(found.has(time_paused));
    EXPECT_NEAR(found.paused_priorities.at(0).share, 0.53, 0.01);
  }
}

TEST(PauseMonitor, WarnsOfEachRateThatItsFindingsRestOn) {
  analysis::PauseMonitor monitor({});
  // Port 1 refreshes as a 100 Gb/s link does, and port 2 as a 25 Gb/s link.
  for (std::int64_t index = 0; index < 40; ++index) {
    const Pause pause = Pause::of(only(3), Pause::max_quanta);
    monitor.add(Mac{1}, pause, {.time = Time(168us * index)});
    if (index % 4 == 0) monitor.add(Mac{2}, pause, {.time = Time(168us * index + 5us)});
  }
  analysis::Analysis found;
  monitor.report(found);
  ASSERT_EQ(found.findings.size(), 2U);
  EXPECT_NE(found.warnings.at(0).find("25Gbps or 100Gbps"), std::string::npos) << found.warnings[0];
}

}  // namespace
}  // namespace rocelab::test
