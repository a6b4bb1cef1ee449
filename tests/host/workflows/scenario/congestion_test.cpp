#include "support/runs.hpp"
#include "support/shell.hpp"

namespace rocelab::test {
namespace {

using testing::ElementsAre;

double gigabits(Rate rate) { return static_cast<double>(rate.bits_per_second) / 1e9; }

/// From the gap between the first two payload frames after `time`.
double gigabits_at(const Tapped& tapped, PacketKind kind, Time time) {
  const auto packets = tapped.packets(kind);
  const auto first =
      std::ranges::find_if(packets, [&](const auto& packet) { return packet.first >= time; });
  const auto index = static_cast<std::size_t>(first - packets.begin());
  return gigabits(
      Rate::of({std::uint64_t{4} * 1106}, packets.at(index + 4).first - packets.at(index).first));
}

std::string example(const std::string& name) {
  return contents_of(source_path("examples/" + name));
}

class Congestion : public OnBothEngines {};
ROCELAB_ON_BOTH_ENGINES(Congestion);

TEST_P(Congestion, ShowsTheReferenceRulesOnTheWire) {
  const Tapped tapped = run(R"(play = "receiver"
      duration = "1.3ms"
      flow = [{messages = "unlimited", message_size = "1GiB"}]
      event = [{action = "cnp", at = "10us"}, {action = "cnp", at = "12.5us"}, {action = "cnp", at = "360.5us"}])");
  EXPECT_EQ(tapped.outcome, Outcome::complete);
  const Time first_cut = tapped.packets(PacketKind::cnp).at(0).first + 3us;
  for (const auto& [time, rate] : {std::pair<Duration, double>{-1us, 100},
                                   {1us, 50},
                                   {5us, 25.363},
                                   {302us, 25.363},
                                   {305us, 62.682},
                                   {352us, 57.003},
                                   {652us, 59.842},
                                   {952us, 61.264},
                                   {1252us, 62.001}}) {
    EXPECT_NEAR(gigabits_at(tapped, PacketKind::data, first_cut + time), rate, 0.001)
        << to_text(time);
  }
}

TEST_P(Congestion, SlowsTheTesterAtItsStatedReaction) {
  const std::string rest =
      "duration = '100us'\nevent = [{action = 'mark', packet = 100}]\n[tester]\ncnp_reaction = "
      "'30us'\nfirst_cut = 0.8\n";
  for (const auto& [scenario, kind] :
       {std::pair{"play = 'sender'\nflow = [{message_size = '1MiB'}]\n" + rest, PacketKind::data},
        {"play = 'receiver'\nflow = [{verb = 'read', message_size = '1MiB'}]\n" + rest +
             "answers = 'host'",
         PacketKind::response}}) {
    const Tapped tapped = run(scenario);
    const Time cut = tapped.packets(PacketKind::cnp).at(0).first + 30us;
    EXPECT_NEAR(gigabits_at(tapped, kind, cut - 500ns), 100, 1);
    // A reply starts late on the RTL, and so has frames queued that it then catches up on.
    const bool queued = kind == PacketKind::response && GetParam() == Engine::rtl;
    EXPECT_NEAR(gigabits_at(tapped, kind, cut + (queued ? 3us : 200ns)), 80, 1);
  }
}

TEST_P(Congestion, MakesTheTesterAsSwitchMarkOrPauseOrDrop) {
  const auto with = [](const std::string& traits) {
    return run(
        "play = 'switch'\nflow = [{messages = 20, timeout_code = 8}]\n[tester]\npfc_xoff = "
        "'100KB'\n" +
            traits,
        "[receiver]\nrate = '50Gbps'");
  };
  const auto pauses = [](const Tapped& tapped) {
    return std::ranges::count_if(
        tapped.frames, [](const auto& frame) { return parse_pause(frame.second).has_value(); });
  };
  const Tapped marking = with("");
  EXPECT_GT(marking.totals.cnps, 0U);
  EXPECT_EQ(must(marking.fabric).dropped, 0U);

  const Tapped pausing = with("ecn_kmin = 'never'");
  EXPECT_GT(pauses(pausing), 0);
  EXPECT_EQ(must(pausing.fabric).dropped + pausing.totals.cnps, 0U);
  EXPECT_NEAR(gigabits(pausing.totals.goodput), 46.28, 1);

  const Tapped dropping = with("ecn_kmin = 'never'\npfc_headroom = '2KB'");
  EXPECT_GT(must(dropping.fabric).dropped, 0U);
  EXPECT_EQ(dropping.outcome, Outcome::complete);
}

TEST_P(Congestion, MakesTheTestersWatchdogDropOnlyInAStorm) {
  // The switch beyond the tester pauses it until 2 MB have drained at 1 Gb/s, which takes 16 ms.
  const auto dropped = [](const std::string& watchdog) {
    const RunResult result =
        run(R"(play = "switch"
        duration = "15ms"
        flow = [{to = "slow", messages = "unlimited"}, {to = "fast", messages = 1, start = "14ms"}]
        tester = {ecn_kmin = "never", pfc_xoff = "100KB", pfc_watchdog = ")" +
                watchdog + "\"}",
            R"(switch = {ecn_kmin = "never", pfc_xon = "0B", pfc_headroom = "1MB"}
        sender.rate = "10Gbps"
        receiver = [{name = "slow", rate = "1Gbps"}, {name = "fast"}])");
    return must(result.fabric).dropped;
  };
  EXPECT_EQ(dropped("20ms"), 0U);
  EXPECT_GT(dropped("10ms"), 0U);
}

TEST_P(Congestion, DelaysAReadWhoseResponsesTheTestersQueueDrops) {
  const RunResult result = run(R"(play = "switch"
      flow = [{verb = "read", messages = 1, timeout_code = 8}]
      tester = {ecn_kmin = "never", lossless_dscp = [], pfc_xoff = "30KB", pfc_headroom = "0B"})",
                               "sender.rate = '10Gbps'");
  EXPECT_EQ(result.outcome, Outcome::complete);
  EXPECT_GT(result.totals.retransmitted, 0U);
  EXPECT_LT(gigabits(result.totals.goodput), 9.26);
}

TEST(Incast, WithThePapersParametersIsFairAndLosesNothing) {
  for (const char* senders : {"2", "8", "32"}) {
    std::string scenario = example("incast.toml");
    scenario.replace(scenario.find("senders = 8") + 10, 1, senders);
    const RunResult result = run_on(Engine::model, scenario, example("dcqcn-paper.toml"));
    EXPECT_THAT(result.problems, ElementsAre()) << senders;
    EXPECT_GE(must(result.totals.fairness), 0.95);
    EXPECT_EQ(must(result.fabric).dropped + result.totals.retransmitted, 0U);
  }
}

TEST(Incast, WithPfcAloneHoldsUpAFlowThatOnlySharesASender) {
  const std::string scenario = example("victim.toml");
  const std::string bench = example("two-receivers.toml");
  const RunResult blocked = run_on(Engine::model, scenario, bench);
  EXPECT_GT(must(blocked.fabric).pauses, 0U);
  EXPECT_EQ(must(blocked.fabric).dropped, 0U);
  std::string marking = bench;
  marking.erase(marking.find("ecn_kmin"), std::string_view("ecn_kmin = \"never\"").size());
  const RunResult free = run_on(Engine::model, scenario, marking);
  EXPECT_LT(gigabits(must(blocked.flows[1].steady_goodput)), 15);
  EXPECT_GT(gigabits(must(free.flows[1].steady_goodput)), 60);
}

TEST(Incast, FromUnlikeSendersFavoursTheOneThatIgnoresCnps) {
  const RunResult result = run_on(Engine::model, R"(play = "receiver"
      duration = "3ms"
      warmup = "1ms"
      flow = [{from = "fair", messages = "unlimited"}, {from = "deaf", messages = "unlimited"}])",
                                  R"(link.rate = "25Gbps"
      sender = [{name = "fair", rate = "100Gbps"}, {name = "deaf", rate = "40Gbps", cnp_reaction = "never"}])");
  EXPECT_EQ(result.outcome, Outcome::complete);
  EXPECT_GT(result.qps[1].rates.back(), result.qps[0].rates.back());
  EXPECT_LT(must(result.totals.fairness), 0.95);
  EXPECT_NEAR(gigabits(must(result.totals.steady_goodput)), 23.14, 0.1);
}

TEST(SimulatedSwitch, FlushesAQueueThatStaysPaused) {
  const auto dropped = [](const char* length) {
    const RunResult result =
        run_on(Engine::model,
               fmt::format("play = 'receiver'\nflow = [{{}}]\nevent = [{{action = 'pause', at = "
                           "'10us', length = '{}'}}]",
                           length),
               "[switch]\npfc_watchdog = '10ms'");
    EXPECT_EQ(result.outcome, Outcome::complete);
    return must(result.fabric).dropped;
  };
  EXPECT_EQ(dropped("9.9ms"), 0U);
  EXPECT_GT(dropped("10.1ms"), 1500U);
}

}  // namespace
}  // namespace rocelab::test
