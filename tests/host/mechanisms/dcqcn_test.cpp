#include "mechanisms/congestion_control/model/dcqcn.hpp"

#include "support/checks.hpp"
#include "traits/personality_file.hpp"

namespace rocelab {
namespace {

constexpr Packet notification{.opcode = Opcode::cnp};

Dcqcn dcqcn_of(const std::string& settings, Rate line_rate) {
  Personality personality;
  read_personality(Setting::parse(settings, "bench.toml"), Role::sender, personality);
  return {personality, line_rate};
}

double megabits(Rate rate) { return static_cast<double>(rate.bits_per_second) / 1e6; }

struct Step {
  Duration time;
  bool notified;
  double target;
  double current;
  std::optional<double> alpha;
};

void expect_steps(Dcqcn dcqcn, const std::vector<Step>& steps) {
  for (const Step& step : steps) {
    SCOPED_TRACE(to_text(step.time));
    const Time time(step.time);
    if (!step.notified) {
      EXPECT_EQ(dcqcn.next_change(), time);
    }
    dcqcn.advance(time);
    if (step.notified) dcqcn.on_answer(time, notification);
    EXPECT_NEAR(megabits(dcqcn.target()), step.target, 0.001);
    EXPECT_NEAR(megabits(dcqcn.rate()), step.current, 0.001);
    EXPECT_NEAR(dcqcn.alpha(), step.alpha.value_or(dcqcn.alpha()), 1e-6);
  }
}

TEST(Dcqcn, FollowsThePapersRules) {
  expect_steps(dcqcn_of("congestion_control = 'dcqcn-paper'\nrpg_byte_reset = 0", gbps(40)),
               {{0us, true, 40000, 20000},
                {50us, true, 20000, 10000},
                {105us, false, 20000, 15000},
                {160us, false, 20000, 17500},
                {215us, false, 20000, 18750},
                {270us, false, 20000, 19375},
                {325us, false, 20000, 19687.5},
                {380us, false, 20040, 19863.75},
                {435us, false, 20080, 19971.875},
                {440us, true, 19971.875, 10255.811}});
}

TEST(Dcqcn, FollowsTheReferenceRules) {
  expect_steps(dcqcn_of("", gbps(100)), {{0us, true, 100000, 50000, 1},
                                         {2500ns, true, 100000, 50000},
                                         {4us, false, 100000, 25363.242, 0.985470},
                                         {304us, false, 100000, 62681.621, 0.226940},
                                         {350'500ns, true, 62681.621, 57003.084, 0.181187},
                                         {650'500ns, false, 62681.621, 59842.353, 0.042855},
                                         {950'500ns, false, 62686.621, 61264.487, 0.009869},
                                         {1'250'500ns, false, 62736.621, 62000.554, 0.002273}});
}

TEST(Dcqcn, OfThePaperTurnsHyperOnlyOnceBothTimeAndBytesHavePassed) {
  Dcqcn dcqcn = dcqcn_of("congestion_control = 'dcqcn-paper'\nrpg_threshold = 1", gbps(40));
  for (const Time time : {Time(0us), Time(50us)}) dcqcn.on_answer(time, notification);
  dcqcn.advance(Time(160us));
  std::vector<double> targets{megabits(dcqcn.target())};
  for (int step = 0; step < 3; ++step) {
    dcqcn.on_sent(Time(160us), {}, Bytes{10'000'000});
    targets.push_back(megabits(dcqcn.target()));
  }
  EXPECT_THAT(targets, testing::ElementsAre(20040, 20080, 20280, 20680));
}

TEST(Dcqcn, KeepsAboveItsFloorAndComesBackToRest) {
  Dcqcn dcqcn = dcqcn_of("min_rate = '2Gbps'", gbps(100));
  for (Time time; time < Time(1ms); time += 4us) dcqcn.on_answer(time, notification);
  EXPECT_EQ(dcqcn.rate(), gbps(2));
  dcqcn.advance(Time(1s));
  EXPECT_EQ(dcqcn.rate(), gbps(100));
  EXPECT_EQ(dcqcn.next_change(), end_of_time);
}

}  // namespace
}  // namespace rocelab
