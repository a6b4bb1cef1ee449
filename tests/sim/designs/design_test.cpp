#include <nlohmann/json.hpp>

#include "support/checks.hpp"
#include "support/program.hpp"

namespace rocelab::test {
namespace {

using nlohmann::json;
using testing::HasSubstr;

class AUsersDesign : public testing::Test {
 protected:
  std::string bench(const std::string& role, const std::string& design,
                    const std::string& more = "") {
    return scratch.write("bench.toml",
                         fmt::format("[{}]\ndesign = '" DESIGNS "/{}.so'\n{}", role, design, more));
  }
  Finished run(const std::string& play, const std::string& on, const std::string& more = "") {
    const std::string scenario =
        fmt::format("play = '{}'\n[[flow]]\nmessages = 20\nmessage_size = '1000B'\n{}", play, more);
    return rocelab({"run", scratch.write("scenario.toml", scenario), "--bench", on, "--engine",
                    "model", "--json"});
  }

  Scratch scratch;
};

TEST_F(AUsersDesign, AsAReceiverIsMeasuredAlikeByBothEngines) {
  for (const char* engine : {"model", "rtl"}) {
    const json traits =
        rocelab({"probe", bench("receiver", "tiny_nic"), "receiver.ack_delay",
                 "receiver.acks_duplicates", "receiver.checks_icrc", "--engine", engine, "--json"})
            .json()["traits"];
    // One or two cycles in the MAC, and two in the design.
    EXPECT_NEAR(traits["receiver.ack_delay"]["value"], 3.5 * 3.103, 4) << engine;
    EXPECT_EQ(traits["receiver.acks_duplicates"]["value"], false);
    EXPECT_EQ(traits["receiver.checks_icrc"]["value"], true);
  }
}

TEST_F(AUsersDesign, AsAReceiverRecoversALossInAnyPlay) {
  for (const char* play : {"sender", "switch", "none"}) {
    const json totals =
        run(play, bench("receiver", "tiny_nic"), "[[event]]\naction = 'drop'\nqp = 0\npacket = 5\n")
            .json()["totals"];
    EXPECT_EQ(totals["bytes"], 20'000) << play;
    EXPECT_EQ(totals["sequence_naks"], 1) << play;
  }
  EXPECT_THAT(run("sender", bench("receiver", "tiny_nic"), "verb = 'read'\n").err,
              HasSubstr("declines to be the receiver"));
}

TEST_F(AUsersDesign, AsASwitchHasItsLatencyThroughSkippedCycles) {
  const json found =
      rocelab({"probe", bench("switch", "bridge"), "switch.latency", "--engine", "model", "--json"})
          .json();
  EXPECT_NEAR(found["traits"]["switch.latency"]["value"], 3200 * 0.312, 2);
  EXPECT_EQ(run("none", bench("switch", "bridge")).json()["totals"]["bytes"], 20'000);
  EXPECT_THAT(run("none", bench("switch", "bridge"), "senders = 2\n").err,
              HasSubstr("has 2 ports"));
}

TEST_F(AUsersDesign, AsASenderRunsItsWorkload) {
  for (const char* play : {"receiver", "none"}) {
    const json result = run(play, bench("sender", "sender")).json();
    EXPECT_EQ(result["outcome"], "complete") << play;
    EXPECT_EQ(result["totals"]["packets"], 20) << play;
    EXPECT_EQ(result["totals"]["messages"], 20) << play;
  }
  const json declined = rocelab({"probe", bench("sender", "sender"), "sender.ack_request_interval",
                                 "--engine", "model", "--json"})
                            .json();
  EXPECT_EQ(declined["traits"]["sender.ack_request_interval"]["why"], "unreachable");
}

TEST_F(AUsersDesign, HasEventsAppliedToItsFramesWithNoTester) {
  const std::string mark = "[[event]]\naction = 'mark'\nqp = 0\npacket = 5\n";
  for (const auto& [role, design] : {std::pair{"sender", "sender"}, {"switch", "bridge"}}) {
    const json result = run("none", bench(role, design), mark).json();
    EXPECT_EQ(result["outcome"], "complete") << role;
    EXPECT_EQ(result["totals"]["cnps"], 1) << role;
  }
}

TEST_F(AUsersDesign, ThatCannotBeCabledIsToldWhy) {
  EXPECT_THAT(run("none", bench("switch", "bridge", "[switch.parameters]\ndepth = 3\n")).err,
              HasSubstr("takes no parameters"));
  const Finished leaky = run("none", bench("switch", "leaky_bridge"));
  EXPECT_EQ(leaky.status, 3);
  EXPECT_THAT(leaky.err, HasSubstr("a hole in a frame"));
  EXPECT_THAT(run("none", bench("switch", "bridge", "[link]\nrate = '200G'\n")).err,
              HasSubstr("its bus carries 102.6Gbps"));
  EXPECT_THAT(run("none", bench("switch", "absent")).err,
              HasSubstr("bench.toml:2: switch.design: "));
  EXPECT_THAT(run("none", bench("switch", "bridge", "latency = '1us'\n")).err,
              HasSubstr("not a key of a design"));
}

}  // namespace
}  // namespace rocelab::test
