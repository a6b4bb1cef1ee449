#include "mechanisms/receive_path/model/receive_pipeline.hpp"
#include "support/runs.hpp"

namespace rocelab::test {
namespace {

Tapped run_with(const std::string& scenario, const std::string& bench) {
  return run_on(Engine::model, scenario, bench);
}

double gigabits_of(const Figures& figures) {
  return static_cast<double>(must(figures.steady_goodput).bits_per_second) / 1e9;
}

std::size_t pauses_in(const Tapped& tapped) {
  return std::ranges::count_if(
      tapped.frames, [](const auto& frame) { return parse_pause(frame.second).has_value(); });
}

std::string endless(const std::string& flow_keys = "") {
  return "play = 'none'\nduration = '4ms'\nwarmup = '2ms'\n[[flow]]\nmessages = 'unlimited'\n" +
         flow_keys;
}

TEST(FaultyReceiver, ASlowDrainPausesASenderThatObeysAndDropsFromOneThatDoesNot) {
  const std::string slow = "[receiver]\ndrain_rate = '20Gbps'\n[sender]\n";
  const Tapped paused = run_with(endless(), slow);
  EXPECT_NEAR(gigabits_of(paused.totals), 20.0 * 1024 / 1106, 0.2);
  EXPECT_GT(pauses_in(paused), 10U);
  EXPECT_EQ(paused.totals.sequence_naks, 0U);

  const Tapped dropped = run_with(endless(), slow + "pfc_reaction = 'never'");
  EXPECT_GT(dropped.totals.sequence_naks, 0U);
  EXPECT_LT(gigabits_of(dropped.totals), gigabits_of(paused.totals));
}

TEST(FaultyReceiver, ACacheSlowsOnlyWritesThatSpanMore) {
  const std::string bench = "[sender]\n[receiver]\naddress_cache = '1MiB'";
  const Tapped fits = run_with(endless("message_size = '1MiB'"), bench);
  EXPECT_GT(gigabits_of(fits.totals), 92);
  for (const char* flow : {"message_size = '1028KiB'", "message_size = '64KiB'\nqps = 17"}) {
    const Tapped thrashes = run_with(endless(flow), bench);
    EXPECT_NEAR(gigabits_of(thrashes.totals), 4096 * 8 / 2000.0, 0.3) << flow;
    EXPECT_GT(pauses_in(thrashes), 10U);
  }
}

TEST(FaultyReceiver, ACacheForgetsThePageThatWasUsedLongestAgo) {
  PageCache cache(Bytes{std::uint64_t{2} * 4096});
  EXPECT_EQ(cache.misses(4095, 2), 2);
  EXPECT_EQ(cache.misses(0, 1), 0);
  EXPECT_EQ(cache.misses(8192, 4096), 1);
  EXPECT_EQ(cache.misses(0, 1), 0);
  EXPECT_EQ(cache.misses(4096, 1), 1);
}

TEST(FaultyReceiver, TheSlowPathTakesBothASenderAndAReceiver) {
  const auto goodput = [](bool sends, bool slows) {
    return gigabits_of(
        run_with(endless(),
                 fmt::format("[sender]\nsends_migreq0 = {}\n[receiver]\nmigreq0_slow_path = {}",
                             sends, slows))
            .totals);
  };
  EXPECT_GT(goodput(true, false), 92);
  EXPECT_GT(goodput(false, true), 92);
  EXPECT_NEAR(goodput(true, true), 1024 * 8 / 1000.0, 0.2);
}

TEST(FaultyReceiver, AQpWithNoBufferStarvesAnother) {
  const auto bystander = [](bool stalls) {
    const Tapped tapped = run_with(
        endless("[[flow]]\nverb = 'send'\nmessages = 'unlimited'\nmessage_size = '1KiB'"),
        fmt::format("[sender]\n[receiver]\nreceive_buffers = 0\nrnr_stalls_port = {}", stalls));
    EXPECT_GT(tapped.totals.rnr_naks, 1U);
    return gigabits_of(tapped.flows.at(0));
  };
  EXPECT_GT(bystander(false), 85);
  EXPECT_LT(bystander(true), 45);
}

TEST(FaultyReceiver, SharesItsLimitOnCnpsAsItsScopeSays) {
  const auto cnps = [](const char* scope) {
    return run_with(R"(play = "sender"
        flow = [{senders = 2, qps = 2, messages = 1000, message_size = "8B", gap = "1us"}]
        event = [{action = "mark", every = 1}]
        tester = {congestion_control = "none"})",
                    fmt::format("[receiver]\ncnp_interval = '100us'\ncnp_scope = '{}'", scope))
        .totals.cnps;
  };
  EXPECT_EQ(cnps("qp"), 40U);
  EXPECT_EQ(cnps("source"), 20U);
  EXPECT_EQ(cnps("port"), 10U);
}

TEST(FaultyReceiver, TakesACorruptPacketOrNotifiesOfALoss) {
  const std::string scenario =
      "play = 'sender'\nflow = [{messages = 2}]\nevent = [{action = 'corrupt', packet = 5}]";
  const Figures careless = run_with(scenario, "[receiver]\nchecks_icrc = false").totals;
  EXPECT_EQ(careless.sequence_naks, 0U);
  EXPECT_EQ(careless.messages, 2U);
  const Figures notifying = run_with(scenario, "[receiver]\ncnp_on_loss = true").totals;
  EXPECT_EQ(notifying.sequence_naks, 1U);
  EXPECT_EQ(notifying.cnps, 1U);
}

TEST(TesterAsReceiver, CanIgnoreDuplicates) {
  const std::string scenario = R"(play = "receiver"
      flow = [{messages = 5, message_size = "8B"}]
      event = [{action = "duplicate", packet = 2}]
      )";
  for (const Engine engine : {Engine::model, Engine::rtl}) {
    EXPECT_EQ(run_on(engine, scenario).totals.acks, 6U);
    EXPECT_EQ(run_on(engine, scenario + "tester = {acks_duplicates = false}").totals.acks, 5U);
  }
}

TEST(TesterAsReceiver, RefusesWhatItsEngineCannotPlay) {
  const auto read = [](const std::string& setting) {
    return error_of([&] { scenario_of("play = 'receiver'\n[[flow]]\n[tester]\n" + setting); });
  };
  for (const std::string setting :
       {"checks_icrc = false", "cnp_scope = 'port'", "cnp_on_loss = true", "drain_rate = '10Gbps'",
        "address_cache = '8MB'", "rnr_stalls_port = true", "migreq0_slow_path = true",
        "sends_migreq0 = true"}) {
    EXPECT_THAT(read(setting),
                testing::AllOf(testing::HasSubstr("s.toml:4"),
                               testing::HasSubstr(setting.substr(0, setting.find(' '))),
                               testing::HasSubstr("only a simulated device")));
  }
  EXPECT_EQ(read("drain_rate = 'unlimited'"), "(nothing was thrown)");
}

}  // namespace
}  // namespace rocelab::test
