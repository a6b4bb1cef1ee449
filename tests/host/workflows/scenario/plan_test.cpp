#include <nlohmann/json.hpp>

#include "support/checks.hpp"
#include "support/program.hpp"

namespace rocelab::test {
namespace {

using testing::HasSubstr;

/// Real hosts behind an interface that does not exist, so that any attempt to send would fail.
Finished dry_run(const std::string& scenario, const std::string& tester = "") {
  const Scratch scratch;
  const std::string bench = R"([sender]
      address = "192.0.2.1"
      launch = ["ssh", "host a"]
      [receiver]
      address = "192.0.2.2"
      [tester]
      interface = "absent0"
      address = "192.0.2.10"
      control = "192.0.2.254"
      )";
  return rocelab({"run", scratch.write("s.toml", scenario), "--bench",
                  scratch.write("b.toml", bench + tester), "--dry-run", "--json"});
}

TEST(DryRuns, ListTheCommandsTheTrafficAndTheTime) {
  const Finished finished =
      dry_run("play = 'switch'\nduration = '2s'\nflow = [{verb = 'read', qps = 2, messages = 10}]",
              "dscp = 5");
  ASSERT_EQ(finished.status, 0) << finished.err;
  const nlohmann::json plan = finished.json();
  EXPECT_EQ(plan["commands"][0],
            "ssh 'host a' ib_read_bw -F -N -q 2 -n 10 -s 65536 -t 16 -o 16 -m 1024 -u 17 --tclass "
            "22 -S 0 -p PORT 192.0.2.254");
  EXPECT_THAT(plan["commands"][1].get<std::string>(),
              testing::StartsWith("on 192.0.2.2: ib_read_bw"));
  EXPECT_THAT(plan["before"][0].get<std::string>(),
              HasSubstr("on 192.0.2.1: ip neigh replace 192.0.2.2 lladdr 02:72:c0:00:02:0a"));
  EXPECT_THAT(plan["afterwards"][1].get<std::string>(),
              HasSubstr("on 192.0.2.2: ip neigh del 192.0.2.1"));
  EXPECT_THAT(plan["notes"][0].get<std::string>(), HasSubstr("drops where it would pause"));
  EXPECT_EQ(plan["packets"], 1280);
  EXPECT_EQ(plan["wire_bytes"], 1280 * 1106 + 20 * 8);
  EXPECT_NEAR(plan["least_ns"].get<double>(), 113'267, 1);
  EXPECT_EQ(plan["most_ns"], 2e9);
}

TEST(LiveRuns, NeedConsentForWhateverCanStallAPort) {
  for (const std::string scenario : {"play = 'receiver'\nevent = [{action = 'pause', packet = 1}]",
                                     "play = 'receiver'\nevent = [{action = 'rnr', packet = 1}]",
                                     "play = 'receiver'\ntester.receive_buffers = 1",
                                     "play = 'switch'\ntester.pfc_xoff = '1MB'"}) {
    const Finished refused = dry_run(scenario + "\nflow = [{}]");
    EXPECT_EQ(refused.status, 2);
    EXPECT_THAT(refused.err, HasSubstr("allow_stalls = true"));
    EXPECT_EQ(dry_run(scenario + "\nflow = [{}]", "allow_stalls = true").status, 0);
  }
}

TEST(LiveRuns, ThatCannotBeMetAreRefusedBeforeAnythingIsSent) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"play = 'sender'\nflow = [{dscp = 26}]", "keeps the tester in DSCP 5"},
      {"play = 'sender'\nflow = [{ip = 6}]", "no address of that version"},
      {"play = 'sender'\nflow = [{senders = 2}]", "list more in tester.address"},
      {"play = 'sender'\nflow = [{to = 'c'}]", "no receiver named \"c\""},
      {"play = 'sender'\nflow = [{verb = 'write-immediate'}]", "perftest has no such verb"},
      {"play = 'receiver'\nflow = [{rate = '1Gbps'}]", "a real sender cannot be given"},
      {"play = 'receiver'\nflow = [{senders = 2}]", "a real host has no copies"},
      {"play = 'receiver'\nflow = [{verb = 'atomic'}]\ntester.answers = 'reflex'",
       "no reflex can answer"},
      {"play = 'switch'\nflow = [{cm = true}]", "play sender or receiver"},
      {"play = 'none'\nflow = [{}]", "unless it plays a role"}};
  for (const auto& [scenario, message] : cases) {
    const Finished finished = dry_run(scenario, "dscp = 5");
    EXPECT_EQ(finished.status, 2);
    EXPECT_THAT(finished.err, HasSubstr(message));
  }
}

}  // namespace
}  // namespace rocelab::test
