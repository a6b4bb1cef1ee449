#include "bench/bench_testbed.hpp"
#include "scenario/run.hpp"
#include "support/checks.hpp"

namespace rocelab {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

Scenario scenario_of(const std::string& text) {
  return read_scenario(Setting::parse(text, "s.toml"));
}

class Runs : public testing::TestWithParam<Engine> {
 protected:
  static RunResult run(const std::string& scenario, const std::string& bench_text = "") {
    Bench bench = read_bench(Setting::parse(bench_text, "bench.toml"), "");
    bench.engine = GetParam();
    BenchTestbed testbed(bench, {});
    return run_scenario(scenario_of(scenario), testbed);
  }
};
INSTANTIATE_TEST_SUITE_P(On, Runs, testing::Values(Engine::model, Engine::rtl),
                         [](const auto& tested) {
                           return engine_names()[static_cast<std::size_t>(tested.param)];
                         });

TEST_P(Runs, CompleteInEitherRoleThroughASwitch) {
  for (const std::string play : {"sender", "receiver"}) {
    const RunResult result = run("play = '" + play + R"('
        flow = [{qps = 3, messages = 4, message_size = "5000B", ip = 6, vlan = 100}])",
                                 "[switch]");
    EXPECT_EQ(result.outcome, Outcome::complete);
    EXPECT_EQ(result.totals.bytes.count, 60'000U);
    EXPECT_EQ(result.totals.packets, 60U);
    EXPECT_EQ(result.totals.acks, 12U);
  }
}

TEST_P(Runs, RecoverAMiddleLossWithOneNak) {
  for (const std::string play : {"sender", "receiver"}) {
    const RunResult result = run("play = '" + play + R"('
        flow = [{messages = 1, message_size = "8KiB", first_psn = 0xfffffc}]
        event = [{action = "drop", packet = 5}])");
    EXPECT_EQ(result.outcome, Outcome::complete);
    EXPECT_EQ(result.totals.sequence_naks, 1U);
    EXPECT_EQ(result.totals.retransmitted, 3U);
    EXPECT_LT(result.elapsed, 20us);
  }
}

TEST_P(Runs, RecoverATailLossByTimeout) {
  const RunResult result = run(R"(play = "sender"
      flow = [{messages = 1, message_size = "4KiB"}]
      event = [{action = "drop", packet = 3}])");
  EXPECT_EQ(result.outcome, Outcome::complete);
  EXPECT_EQ(result.totals.timeouts, 1U);
  EXPECT_TRUE(near(result.elapsed, 67'108'864ns, 50us));
}

TEST_P(Runs, ShowWhatGoBackZeroCosts) {
  const std::string scenario = R"(play = "receiver"
      flow = [{messages = 1, message_size = "64KiB"}]
      event = [{action = "drop", packet = 60}])";
  EXPECT_EQ(run(scenario).totals.retransmitted, 4U);
  EXPECT_EQ(run(scenario, "[sender]\nrecovery = 'go-back-0'").totals.retransmitted, 64U);
}

TEST_P(Runs, StartPacedQpsApartSoThatNoneIsLate) {
  const RunResult result = run(R"(play = "sender"
      flow = [{qps = 50, messages = 4, message_size = "1KiB", rate = "1.9Gbps"}])",
                               "[receiver]\nack_delay = '1ms'");
  EXPECT_EQ(result.counters.sent, 200U);
  EXPECT_EQ(result.counters.late, 0U);
}

TEST_P(Runs, DrawCnpsForMarks) {
  const RunResult result = run(R"(play = "sender"
      flow = [{messages = 20, message_size = "8B", gap = "1500ns"}]
      event = [{action = "mark", every = 1}])");
  EXPECT_EQ(result.totals.ce_marked, 20U);
  EXPECT_EQ(result.totals.cnps, 7U);
}

TEST_P(Runs, SayWhenAnEventNeverHappened) {
  const RunResult result = run(R"(play = "sender"
      flow = [{messages = 1, message_size = "8B"}]
      event = [{action = "drop", packet = 0, round = 2}])");
  EXPECT_EQ(result.outcome, Outcome::not_met);
  EXPECT_THAT(result.problems, ElementsAre(HasSubstr("s.toml:3")));
}

TEST_P(Runs, StopAtTheirDuration) {
  const RunResult result = run(R"(play = "sender"
      duration = "100.5us"
      flow = [{messages = 1000, message_size = "8B", gap = "1us"}])");
  EXPECT_EQ(result.outcome, Outcome::incomplete);
  EXPECT_EQ(result.totals.packets, 101U);
}

TEST_P(Runs, RefuseMoreThanTheLinkCarries) {
  EXPECT_THAT(error_of([] { run("play = 'sender'\nflow = [{qps = 3, rate = '40Gbps'}]"); }),
              HasSubstr("120Gbps in all"));
}

TEST(ScenarioFiles, ThatAreWrongSayWhereWhyAndWhatToDo) {
  const std::string flow = "play = 'sender'\n[[flow]]\n";
  const std::vector<std::pair<std::string, std::string>> cases{
      {"", "play is missing"},
      {"play = 'sender'", "add a [[flow]]"},
      {flow + "mesages = 5", "s.toml:3: flow.mesages is not a key; did you mean messages?"},
      {flow + "message_size = 4096", "4096 has no unit"},
      {flow + "mtu = 1500", "4096"},
      {flow + "qps = 0", "use a whole number from 1 to 1024"},
      {flow + "rate = '1Gbps'\ngap = '1us'", "keep one"},
      {flow + "first_psn = 0x1000000", "0 to 16777215"},
      {flow + "[[event]]\naction = 'drop'\nqp = 1\npacket = 0", "from 0 to 0"},
      {flow + "[[event]]\naction = 'drop'\npacket = 6400", "from 0 to 6399"},
      {flow + "[[event]]\naction = 'drop'", "packet is missing"},
      {flow + "[[event]]\naction = 'dorp'", "did you mean drop?"},
  };
  for (const auto& wrong : cases) {
    EXPECT_THAT(error_of([&] { scenario_of(wrong.first); }), HasSubstr(wrong.second));
  }
}

}  // namespace
}  // namespace rocelab
