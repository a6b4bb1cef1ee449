#include <gtest/gtest.h>

#include "Vstages.h"
#include "Vstages__Dpi.h"
#include "common/random.hpp"
#include "sim/card/verilated_design.hpp"
#include "support/checks.hpp"

namespace rocelab::test {
namespace {

/// What the benches reach through the DPI.
struct Running {
  Random random{0};
  std::uint64_t cycle = 0;
  std::uint64_t checks = 0;
} running;

class Stage : public testing::TestWithParam<const char*> {};

TEST_P(Stage, AgreesWithItsModel) {
  for (std::uint64_t seed = 1; seed <= seeds(1); ++seed) {
    running = {Random(seed)};
    sim::Context context;
    Vstages stages(&context);
    for (const char letter : std::string_view(GetParam())) {
      for (int word = 7; word > 0; --word) {
        stages.name_i[word] = (stages.name_i[word] << 8) | (stages.name_i[word - 1] >> 24);
      }
      stages.name_i[0] = (stages.name_i[0] << 8) | static_cast<std::uint8_t>(letter);
    }
    for (; stages.ended_o == 0 && !HasFailure(); ++running.cycle) {
      for (const int level : {0, 1}) {
        stages.clk_i = static_cast<std::uint8_t>(level);
        stages.eval();
      }
      context.check();
    }
    context.finish();
    ASSERT_GT(running.checks, 200U) << "seed " << seed;
  }
}

INSTANTIATE_TEST_SUITE_P(
    Each, Stage,
    testing::Values("frame_fifo", "crossing_fifo", "timed_queue", "timer_tree", "icrc_insert",
                    "time_base", "train_timers", "nak_rewinder", "parked_trains", "train_scheduler",
                    "pause_timers", "pause_sender", "command_decoder", "rule_table", "held_frames",
                    "raw_sender", "read_server", "tx_arbiter", "header_builder", "frame_builder",
                    "departure_gate", "rx_parser", "payload_checker", "connection_lookup",
                    "responder", "forward_intake", "forward_queue", "queue_marker", "record_packer",
                    "histogram", "round_trip_timer", "ring_bursts"),
    [](const auto& tested) { return tested.param; });

}  // namespace
}  // namespace rocelab::test

void check(svBit holds, const char* what) {
  ++rocelab::test::running.checks;
  EXPECT_TRUE(holds) << "in cycle " << rocelab::test::running.cycle << ": " << what;
}

unsigned draw(unsigned least, unsigned most) {
  return static_cast<unsigned>(rocelab::test::running.random.between(least, most));
}
