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

}  // namespace
}  // namespace rocelab::test
