#include <nlohmann/json.hpp>

#include "support/checks.hpp"
#include "support/program.hpp"
#include "traits/trait.hpp"

namespace rocelab::test {
namespace {

using nlohmann::json;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::StartsWith;

std::string example(const std::string& name) { return source_path("examples/" + name + ".toml"); }

// Every kind of frame that a run can make, with pauses long enough to be skipped.
constexpr const char* varied_scenario = R"(play = "sender"
[[flow]]
qps = 2
messages = 6
message_size = "2501B"
rate = "10Gbps"
first_psn = 0xfffffa
[[flow]]
messages = 5
message_size = "3B"
gap = "20us"
ip = 6
vlan = 100
[[flow]]
messages = 3
message_size = "9KiB"
mtu = 4096
window = 2
[[event]]
action = "drop"
packet = 4
[[event]]
action = "mark"
every = 7
)";

class Taps : public testing::Test {
 protected:
  std::string tap(const std::string& name, const Words& flags = {}) const {
    Words arguments{"run",     scratch.write("s.toml", varied_scenario),
                    "--bench", scratch.write("b.toml", "[receiver]\njitter = '200ns'\n[switch]"),
                    "--tap",   scratch.path(name)};
    arguments.insert(arguments.end(), flags.begin(), flags.end());
    const Finished run = rocelab(arguments);
    EXPECT_EQ(run.status, 0) << run.err << run.out;
    return contents_of(scratch.path(name)) + run.out;
  }

  std::size_t count(const std::string& filter) const {
    const Finished tshark = execute(
        {"tshark", "-r", scratch.path("a.pcap"), "-o", "ip.check_checksum:TRUE", "-Y", filter});
    EXPECT_EQ(tshark.status, 0) << tshark.err;
    return static_cast<std::size_t>(std::ranges::count(tshark.out, '\n'));
  }

  Scratch scratch;
};

TEST_F(Taps, AreDissectedByWireshark) {
  tap("a.pcap");
  EXPECT_EQ(count("_ws.malformed || !infiniband || ip.checksum.status == 0"), 0U);
  EXPECT_EQ(count("vlan.id == 100 && ipv6 && infiniband.bth.opcode == 10"), 5U);
  EXPECT_EQ(count("infiniband.aeth.syndrome == 0x60"), 1U);
  EXPECT_GT(count("infiniband.bth.opcode == 129"), 0U);
}

TEST_F(Taps, DependOnTheSeedAlone) {
  for (const char* engine : {"rtl", "model"}) {
    const std::string first = tap("a.pcap", {"--engine", engine, "--seed", "7", "--json"});
    EXPECT_TRUE(first == tap("b.pcap", {"--engine", engine, "--seed", "7", "--json"}));
    tap("c.pcap", {"--engine", engine, "--seed", "8"});
    EXPECT_TRUE(contents_of(scratch.path("a.pcap")) != contents_of(scratch.path("c.pcap")));
  }
}

TEST_F(Taps, AreTheSameWithoutIdleSkipping) {
  EXPECT_TRUE(tap("a.pcap", {"--json"}) == tap("b.pcap", {"--json", "--no-idle-skip"}));
}

TEST(Localize, NamesThePlantedFault) {
  const Finished text = rocelab({"localize", example("slow-cnp"), "--engine", "model"});
  EXPECT_EQ(text.status, 1);
  EXPECT_THAT(text.out, StartsWith("Verdict: fault in the receiver."));
  EXPECT_EQ(text.err, "");

  const json result = rocelab({"localize", example("slow-cnp"), "--json"}).json();
  EXPECT_EQ(result["format"], 1);
  EXPECT_EQ(result["verdict"], "fault");
  EXPECT_EQ(result["causes"],
            json::parse(R"([{"role": "receiver", "trait": "receiver.cnp_interval"}])"));
  EXPECT_EQ(result["other_deviations"], json::array());
  const json& interval = result["traits"]["receiver.cnp_interval"];
  EXPECT_EQ(interval["unit"], "ns");
  EXPECT_LE(interval["low"], 50'000);
  EXPECT_GE(interval["high"], 50'000);
}

TEST(Localize, BlamesNothingOnAHealthyBench) {
  const Finished finished =
      rocelab({"localize", example("healthy"), "--json", "--engine", "model"});
  EXPECT_EQ(finished.status, 0);
  EXPECT_EQ(finished.json()["verdict"], "healthy");
}

TEST(Probe, MeasuresOnlyWhatIsNamed) {
  const json result = rocelab({"probe", example("healthy"), "switch", "sender.recovery", "--json",
                               "--engine", "model"})
                          .json();
  EXPECT_EQ(result["traits"].size(), trait_keys(Role::network_switch).size() + 1);
  EXPECT_EQ(result["traits"]["sender.recovery"]["value"], "go-back-n");
  EXPECT_NEAR(result["traits"]["switch.latency"]["value"].get<double>(), 600, 10);
}

TEST(Probe, WritesAFingerprintThatServesAsModelAndProfile) {
  const Scratch scratch;
  const std::string odd = scratch.write(
      "odd.toml",
      "[tester]\nengine = 'model'\n[receiver]\nnak_delay = '90us'\ncnp_delay = 'never'");
  const Finished probed = rocelab({"probe", odd, "--json", "--out", scratch.path("out")});
  EXPECT_EQ(probed.status, 0);
  EXPECT_EQ(contents_of(scratch.path("out/result.json")), probed.out);
  EXPECT_EQ(probed.json()["traits"]["receiver.cnp_interval"]["value"], nullptr);

  const std::string twin = "[tester]\nengine = 'model'\n[receiver]\nmodel = 'out/result.json'\n";
  EXPECT_EQ(
      rocelab({"localize", scratch.write("twin.toml", twin), "--json"}).json()["causes"].size(),
      2U);
  const std::string expected = twin + "[expect]\nprofile = 'out/result.json'";
  EXPECT_EQ(rocelab({"localize", scratch.write("same.toml", expected)}).status, 0);
}

TEST(Run, ReportsTheEnginesCountersAndRoundTrips) {
  const json result = rocelab({"run", example("one-loss"), "--json"}).json();
  const json& totals = result["totals"];
  EXPECT_EQ(result["counters"]["sent"], totals["packets"].get<int>() - 1);
  EXPECT_EQ(result["counters"]["naks"], 1);
  int timed = 0;
  for (const json& bucket : result["round_trips"]) {
    EXPECT_GT(bucket["high_ns"], 1000);
    EXPECT_LT(bucket["low_ns"], 1200);
    timed += bucket["count"].get<int>();
  }
  EXPECT_EQ(timed, totals["acks"]);
}

TEST(Waves, AreWrittenForEachExperimentAndChangeNoResult) {
  const Scratch scratch;
  const Words probe{"probe", example("healthy"), "switch.latency", "receiver.ack_delay"};
  Words traced = probe;
  traced.insert(traced.end(), {"--waves", scratch.path("w.fst")});
  EXPECT_EQ(rocelab(traced).out, rocelab(probe).out);
  ASSERT_THAT(scratch.names(), ElementsAre("w-2.fst", "w.fst"));

  const Finished vcd = execute(
      {"sh", "-c", "fst2vcd \"$0\" | grep -c -e ' tx_valid_o' -e '^#'", scratch.path("w.fst")});
  EXPECT_GT(std::stoi(vcd.out), 10'000) << vcd.err;

  traced.insert(traced.end(), {"--engine", "model"});
  EXPECT_THAT(rocelab(traced).err, HasSubstr("the model engine has no signals"));
}

TEST(Run, PlaysTheExamplesAndWritesItsOutputs) {
  for (const char* name : {"one-loss", "receive"}) {
    const Scratch scratch;
    const Finished run = rocelab({"run", example(name), "--out", scratch.path("")});
    EXPECT_EQ(run.status, 0);
    EXPECT_THAT(run.out, HasSubstr("Run: complete"));
    EXPECT_THAT(scratch.names(), ElementsAre("report.html", "result.json", "tap.pcap"));
  }
}

}  // namespace
}  // namespace rocelab::test
