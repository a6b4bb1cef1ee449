#include "sim/mac_pfc.hpp"

#include <gtest/gtest.h>

namespace rocelab::test {
namespace {

Frame pause_frame(Priorities priorities, std::uint16_t quanta) {
  return build_pause(Mac{2}, Pause::of(priorities, quanta));
}

TEST(MacPfc, KeepsATimerForEachPriority) {
  sim::MacPfc pfc(gbps(100), /*stalls=*/true);
  pfc.advance(Time(1us));
  pfc.receive(pause_frame(only(3), 1000));
  pfc.receive(pause_frame(only(5), 2000));
  EXPECT_EQ(pfc.paused(), only(3) | only(5));
  EXPECT_EQ(pfc.next_event(), Time(1us + 5120ns));

  pfc.advance(pfc.next_event());
  EXPECT_EQ(pfc.paused(), only(5));
  EXPECT_TRUE(pfc.stalls_frames());
  pfc.receive(pause_frame(only(5), 0));
  EXPECT_FALSE(pfc.stalls_frames());
  EXPECT_EQ(pfc.next_event(), end_of_time);
}

TEST(MacPfc, RenewsItsPauseBeforeItExpiresAndThenResumes) {
  sim::MacPfc pfc(gbps(100), /*stalls=*/false);
  EXPECT_FALSE(pfc.has_pause_to_send());
  pfc.request(only(3));
  ASSERT_TRUE(pfc.has_pause_to_send());
  EXPECT_EQ(parse_pause(pfc.take_pause()), Pause::of(only(3), Pause::max_quanta));
  EXPECT_FALSE(pfc.has_pause_to_send());
  EXPECT_LT(pfc.next_event(), Time(335us));

  pfc.advance(pfc.next_event());
  EXPECT_EQ(parse_pause(pfc.take_pause()), Pause::of(only(3), Pause::max_quanta));
  pfc.request(0);
  EXPECT_EQ(parse_pause(pfc.take_pause()), Pause::of(only(3), 0));
  EXPECT_EQ(pfc.next_event(), end_of_time);
}

}  // namespace
}  // namespace rocelab::test
