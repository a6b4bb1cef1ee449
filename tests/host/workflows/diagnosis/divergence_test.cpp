#include "workflows/diagnosis/divergence.hpp"

#include <gmock/gmock.h>

namespace rocelab::test {
namespace {

using testing::HasSubstr;

/// A run of one-packet SENDs. `gap_before` gives each one's gap, and a NAK follows packet
/// `nak_after`.
TappedRun sends(const std::function<Duration(std::uint32_t)>& gap_before,
                std::optional<std::uint32_t> nak_after = {}, std::uint32_t count = 100) {
  const Route route{.source = IpAddress::parse("192.0.2.1"),
                    .destination = IpAddress::parse("192.0.2.2")};
  TappedRun run;
  Time time;
  for (std::uint32_t packet = 0; packet < count; ++packet) {
    time += gap_before(packet);
    run.add(time, build_frame(route, {.opcode = Opcode::send_only, .psn = Psn(packet)}));
    if (packet != nak_after) continue;
    run.add(time, build_frame(route, {.opcode = Opcode::acknowledge,
                                      .aeth = {.syndrome = Aeth::sequence_nak}}));
  }
  return run;
}

Duration even_gap(std::uint32_t /*packet*/) { return 1us; }

Divergence from_even_run(const TappedRun& faulty, std::optional<std::uint32_t> nak_after = {}) {
  return first_divergence(faulty, sends(even_gap, nak_after), 2us).value_or(Divergence());
}

TEST(Divergence, IsNothingBetweenRunsThatDifferOnlyByJitterOrAShiftedEvent) {
  const auto jittery = [](std::uint32_t packet) { return packet % 2 == 0 ? 1900ns : 100ns; };
  EXPECT_EQ(from_even_run(sends(jittery, 20), 23).frame, 0U);
}

TEST(Divergence, IsTheFirstLongStall) {
  const Divergence found =
      from_even_run(sends([](std::uint32_t packet) { return packet % 40 == 39 ? 300us : 1us; }));
  EXPECT_EQ(found.frame, 40U);
  EXPECT_THAT(found.description, HasSubstr("comes 300us after"));
}

TEST(Divergence, IsASignOfTroubleThatComesBeforeTheStall) {
  const Divergence found =
      from_even_run(sends([](std::uint32_t packet) { return packet == 50 ? 300us : 1us; }, 10));
  EXPECT_EQ(found.frame, 12U);
  EXPECT_THAT(found.description, HasSubstr("a sequence NAK"));
}

TEST(Divergence, IsWhereASteadilySlowerRunFallsBehind) {
  const Divergence found =
      from_even_run(sends([](std::uint32_t packet) { return packet < 30 ? 1us : 3us; }));
  EXPECT_EQ(found.frame, 31U);
  EXPECT_THAT(found.description, HasSubstr("every 3us"));
}

TEST(Divergence, IsTheLastPacketOfARunThatStops) {
  EXPECT_EQ(from_even_run(sends(even_gap, {}, 17)).frame, 17U);
}

}  // namespace
}  // namespace rocelab::test
