#include "support/runs.hpp"
#include "workflows/scenario/traffic_counter.hpp"

namespace rocelab::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class Runs : public OnBothEngines {};
ROCELAB_ON_BOTH_ENGINES(Runs);

TEST_P(Runs, CarryEveryVerbAtOnceInEveryPlay) {
  for (const std::string& play : play_names()) {
    SCOPED_TRACE(play);
    const RunResult result = run("play = '" + play + R"('
        flow = [{verb = "write", qps = 2, messages = 5, message_size = "0B"},
                {verb = "write-immediate", messages = 5, message_size = "2049B", dscp = 3},
                {verb = "send", messages = 5, message_size = "1023B", first_psn = 0xfffffe},
                {verb = "send-immediate", messages = 5, message_size = "1B", ip = 6},
                {verb = "send-invalidate", messages = 5, message_size = "2KiB", vlan = 7},
                {verb = "read", messages = 40, message_size = "3001B", first_psn = 0xfffff0},
                {verb = "fetch-add", messages = 40},
                {verb = "compare-swap", messages = 5},
                {verb = "write", service = "uc", messages = 5, message_size = "3KiB"},
                {verb = "send-immediate", service = "ud", messages = 5},
                {verb = "write", latency = true, messages = 5},
                {verb = "send", latency = true, messages = 5}])");
    EXPECT_THAT(result.problems, ElementsAre());
    EXPECT_EQ(result.totals.messages, 135U);
    EXPECT_EQ(result.totals.packets, 240U);
    EXPECT_EQ(result.totals.retransmitted + result.counters.bad_payloads, 0U);
  }
}

TEST_P(Runs, ReportTheGoodputAndLatencyThatTheWireAllows) {
  const RunResult result = run("play = 'sender'\nflow = [{messages = 40}]");
  // A message takes 5.664 us on the wire, and its ACK comes 1 us later.
  EXPECT_TRUE(near(must(result.totals.latency).p99, 6670ns, 30ns));
  EXPECT_NEAR(static_cast<double>(result.totals.goodput.bits_per_second),
              40 * 65536 * 8 / (40 * 5.664e-6 + 1.006e-6), 1e7);
  ASSERT_GE(result.qps[0].rates.size(), 64U);
  EXPECT_NEAR(static_cast<double>(result.qps[0].rates[20].bits_per_second), 100e9, 5e9);
}

TEST_P(Runs, PaceAReadByItsResponses) {
  const RunResult result =
      run("play = 'sender'\nflow = [{verb = 'read', messages = 11, message_size = '8KiB', rate = "
          "'1Gbps'}]");
  // The eight responses of each take 8,856 bytes on the wire.
  EXPECT_TRUE(near(result.elapsed, 8856 * 8ns * 10, 2us));
}

TEST_P(Runs, WaitForAReceiverThatRunsOutOfBuffers) {
  const std::string flow = "flow = [{verb = 'send', messages = 6, message_size = '2KiB'}]\n";
  const std::string buffers = "receive_buffers = 2\nrnr_timer = 8";
  for (const RunResult& result :
       {run("play = 'sender'\n" + flow, "[receiver]\n" + buffers),
        run(fmt::format("play = 'receiver'\n{}[tester]\n{}", flow, buffers))}) {
    EXPECT_EQ(result.outcome, Outcome::complete);
    EXPECT_EQ(result.totals.rnr_naks, 2U);
    EXPECT_TRUE(near(result.elapsed, 340us, 20us));
  }
}

TEST_P(Runs, EndOnAWrongKeyOrAddress) {
  for (const std::string& play : play_names()) {
    for (const char* wrong : {"rkey = 1", "offset = '1MiB'"}) {
      const RunResult result = run(fmt::format(
          "play = '{}'\nflow = [{{messages = 1, message_size = '8B', {}}}]", play, wrong));
      EXPECT_EQ(result.outcome, Outcome::incomplete);
      EXPECT_THAT(result.problems.at(0), HasSubstr("NAK 0x62"));
    }
  }
}

TEST_P(Runs, FailOnAnAssertThatDoesNotHold) {
  const RunResult result = run(R"(play = "sender"
      flow = [{messages = 2, message_size = "4KiB"}, {messages = 2, service = "uc"}]
      event = [{action = "drop", packet = 1}]
      assert = [{metric = "sequence_naks", min = 1, max = 1},
                {metric = "retransmitted", qp = 0, max = 0},
                {metric = "completion", max = "1ms"},
                {metric = "latency_p99", flow = 1, max = "1s"}])");
  EXPECT_EQ(result.outcome, Outcome::failed);
  EXPECT_THAT(result.problems,
              ElementsAre("s.toml:5: assert: retransmitted of QP 0 is 7, and must be at most 0",
                          HasSubstr("has no value in this run")));
}

TEST_P(Runs, KeepUnderTheBenchsRateAndInItsDscp) {
  for (const char* scenario :
       {"play = 'sender'\nflow = [{qps = 2, messages = 2}, {rate = '1Gbps', messages = 1}]",
        "play = 'receiver'\nflow = [{verb = 'read', qps = 2, messages = 2}]"}) {
    const Tapped tapped = run(scenario, "[tester]\nmax_rate = '5Gbps'\ndscp = 10");
    EXPECT_EQ(tapped.outcome, Outcome::complete);
    EXPECT_THAT(tapped.notes, testing::Contains(HasSubstr("max_rate")));
    std::uint64_t bits = 0;
    for (const auto& [time, frame] : tapped.frames) {
      EXPECT_EQ(must(traffic_class_of(frame)) >> 2, 10);
      if (frame.size() < 100) continue;
      bits += 8 * (frame.size() + 24);
      // One frame of each QP may be ahead of the mean.
      EXPECT_LE(bits, 5 * ((time - tapped.frames[0].first) / 1ns) + 3L * 8 * 1122 + 8);
    }
  }
}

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

TEST_P(Runs, StopAllTheirQpsAtOnceWhileRatesChange) {
  const RunResult result = run(R"(play = "sender"
      duration = "60us"
      flow = [{qps = 1024, messages = "unlimited", message_size = "8B"}]
      event = [{action = "mark", every = 3}])");
  EXPECT_THAT(result.problems, ElementsAre());
  EXPECT_GT(result.totals.cnps, Port::max_waiting);
}

TEST_P(Runs, RefuseMoreThanTheLinkCarries) {
  EXPECT_THAT(error_of([] { run("play = 'sender'\nflow = [{qps = 3, rate = '40Gbps'}]"); }),
              HasSubstr("120Gbps in all"));
  EXPECT_THAT(error_of([] {
                run("play = 'none'\nflow = [{rate = '30Gbps'}]", "[sender]\nrate = '25Gbps'");
              }),
              HasSubstr("faster than the link"));
  EXPECT_THAT(error_of([] {
                run("play = 'sender'\nflow = [{rate = '6Gbps'}]", "[tester]\nmax_rate = '5Gbps'");
              }),
              HasSubstr("max_rate of 5Gbps"));
}

TEST(Tallies, AwayFromTheSenderTakeARepeatedResponseForOneThatWasLost) {
  const Scenario scenario =
      scenario_of("play = 'receiver'\nflow = [{verb = 'read', messages = 1, message_size = '8B'}]");
  const Stream stream{.flow = scenario.flows.data(), .workload = scenario.flows[0].workload};
  for (const bool at_sender : {false, true}) {
    TrafficCounter counter(scenario, {{&stream}}, at_sender);
    for (const Time time : {Time(0us), Time(9us)}) {
      const Record response{.first_bit = time,
                            .last_bit = time + 1us,
                            .packet = Packet{.opcode = Opcode::read_response_only}};
      counter.take({.record = response, .qp = 0});
    }
    RunResult result;
    counter.report(result, 1s);
    EXPECT_EQ(result.totals.completion, at_sender ? 1us : 10us);
  }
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
      {flow + "[[event]]\naction = 'drop'\npacket = 1\nchance = 0.1", "keep one way of choosing"},
      {flow + "[[event]]\naction = 'drop'\nevery = 2\nround = 2", "goes with `packet`"},
      {flow + "[[event]]\naction = 'drop'\non = 'cnp'\npacket = 2",
       "a CNP has no PSN to select it by"},
      {flow + "[[event]]\naction = 'drop'\nat = '2us'\nuntil = '1us'", "make it later"},
      {flow + "[[event]]\naction = 'drop'\nnth = 1\nlength = '1us'", "is for the action pause"},
      {flow + "[[flow]]\nverb = 'read'\n[[event]]\naction = 'drop'\nevery = 9",
       "select one QP with `qp`"},
      {flow + "service = 'uc'\n[[event]]\naction = 'nak'\npacket = 0",
       "only a reliable connection"},
      {flow + "service = 'ud'", "has no write"},
      {flow + "verb = 'send'\nservice = 'ud'\nmessage_size = '2KiB'", "past the limit"},
      {flow + "verb = 'atomic'\nmessage_size = '4B'", "an atomic has 8B"},
      {flow + "messages = 'unlimited'", "duration is missing"},
      {flow + "[[assert]]\nmetric = 'goodput'\nmin = 90", "90 has no unit"},
      {flow + "[[assert]]\nmetric = 'godput'", "did you mean goodput?"},
      {flow + "[[assert]]\nmetric = 'fairness'\nmin = 0.9\nqp = 0", "not kept for each QP"},
      {flow + "[tester]\necn_kmin = '5KB'", "of the role played"},
  };
  for (const auto& wrong : cases) {
    EXPECT_THAT(error_of([&] { scenario_of(wrong.first); }), HasSubstr(wrong.second));
  }
}

}  // namespace
}  // namespace rocelab::test
