#include "support/qualifying.hpp"
#include "workflows/qualify/built_in_tests.hpp"

namespace rocelab::test {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::IsSupersetOf;

constexpr const char* slow_cnps = "[receiver]\ncnp_interval = '5us'\n";

std::string three_devices(const std::string& each) {
  return fmt::format("[sender]\n{0}\n[switch]\n{0}\n[receiver]\n{0}\n", each);
}

Words built_in_names(Role role) {
  Words names;
  for (const TestCase& one : built_in_tests(DeviceId::of(role, ""), {})) names.push_back(one.name);
  return names;
}

/// Evaluates Python on the root of a JUnit file, as a reader that shares no code with the writer.
std::string from_junit(const std::string& path, const std::string& expression) {
  const Finished python = execute(
      {"python3", "-c",
       "import sys, xml.etree.ElementTree as T\nroot = T.parse(sys.argv[1]).getroot()\nprint(" +
           expression + ", end='')",
       path});
  return python.out + python.err;
}

TEST_F(Qualifying, PassesReferenceDevicesOnEveryCheck) {
  const Finished run = qualify(three_devices(""));
  EXPECT_EQ(run.status, 0) << run.out;
  EXPECT_EQ(run.json()["verdict"], "healthy");
  EXPECT_EQ(checks(run, "passed").size(), all_traits().size() + 12);
}

TEST_F(Qualifying, FitsItsScenariosToTheLinkAndTheEngine) {
  Words all;
  for (const Role role : all_roles)
    std::ranges::copy(built_in_names(role), std::back_inserter(all));
  for (const char* link : {"rate = '1Gbps'", "rate = '400Gbps'", "delay = '50us'"}) {
    const Finished run = qualify(three_devices("") + "[link]\n" + link, all);
    EXPECT_EQ(checks(run, "passed"), all) << link << run.out;
  }
  Words on_rtl = built_in_names(Role::receiver);
  on_rtl.insert(on_rtl.begin(), {"qualify", scratch.write("rtl.toml", "[sender]\n[receiver]"),
                                 "--json", "--soak", "2ms", "sender.throughput"});
  EXPECT_EQ(checks(rocelab(on_rtl), "passed").size(), 7U);
}

TEST_F(Qualifying, PassesAnUnchangedDeviceWithJitterAgainstItsBaseline) {
  const std::string bench = three_devices("jitter = '100ns'");
  const std::string baseline = keep("baseline.json", "qualify", bench, {"--seed", "0"});
  for (std::uint64_t seed = 1; seed <= seeds(2); ++seed) {
    const Finished run = qualify(bench, {"--baseline", baseline, "--seed", std::to_string(seed)});
    EXPECT_EQ(run.status, 0) << "seed " << seed << ": " << join(checks(run, "failed"), " ") << "; "
                             << join(checks(run, "undecided"), " ");
  }
}

TEST_F(Qualifying, FailsEachDocumentedFaultAndPassesItAgainstItsOwnProfile) {
  const std::string baseline = keep("baseline.json", "qualify", three_devices("jitter = '100ns'"));
  std::size_t faults = 0;
  for (const ProfileFile& fault : built_in_profiles()) {
    if (!fault.is_fault()) continue;
    ++faults;
    std::set<Role> roles;
    Words planted;
    for (const auto& entry : fault.stated) {
      roles.insert(declaration(entry.first).role);
      planted.push_back(name_of(entry.first));
    }
    std::string bench;
    for (const Role role : roles)
      bench += fmt::format("[{}]\nmodel = '{}'\njitter = '100ns'\n", name_of(role), fault.name);
    for (std::uint64_t seed = 2; seed < 2 + (seeds(1) + 9) / 10; ++seed) {
      const Finished run = qualify(bench, {"--baseline", baseline, "--seed", std::to_string(seed)});
      EXPECT_EQ(run.status, 1) << fault.name;
      EXPECT_THAT(checks(run, "failed"), IsSupersetOf(planted)) << fault.name;
    }
    const Finished own = qualify(bench, {"--profile", fault.name});
    EXPECT_EQ(own.status, 0) << fault.name << ": " << join(checks(own, "failed"), " ") << "; "
                             << join(checks(own, "undecided"), " ");
  }
  EXPECT_EQ(faults, built_in_profiles().size() - 5);
}

TEST_F(Qualifying, AsksOfASlowDeviceWhatItsBaselineDid) {
  const std::string slow = "[receiver]\ndrain_rate = '10Gbps'\n";
  const Words only{"receiver.throughput", "receiver.drain_rate", "receiver.ack_delay"};
  const auto against = [&](const std::string& bench, const char* flag, const std::string& name) {
    return qualify(bench, {"receiver.throughput", flag, name}).status;
  };
  EXPECT_EQ(against(slow, "--profile", "reference"), 1);
  EXPECT_EQ(against(slow, "--profile", "spec"), 0);
  for (const std::string& baseline : {keep("played.json", "qualify", slow, only),
                                      keep("probed.json", "probe", slow, {only[1], only[2]})}) {
    EXPECT_EQ(against(slow, "--baseline", baseline), 0);
    EXPECT_EQ(against("[receiver]\ndrain_rate = '5Gbps'", "--baseline", baseline), 1);
  }
}

TEST_F(Qualifying, WidensWhatIsExpectedByMargins) {
  const auto status = [&](const std::string& expect, Words flags = {}) {
    flags.emplace_back("receiver.cnp_interval");
    return qualify(slow_cnps + ("[expect]\n" + expect), flags).status;
  };
  EXPECT_EQ(status(""), 1);
  EXPECT_EQ(status("margin = '10%'"), 1);
  EXPECT_EQ(status("margin = '30%'"), 0);
  EXPECT_EQ(status("margins.receiver.cnp_interval = '1.1us'"), 0);
  EXPECT_EQ(status("margin = '30%'", {"--margin", "receiver.cnp_interval=1%"}), 1);
  EXPECT_EQ(status("receiver.cnp_interval = ['1us', '4us']", {"--margin", "30%"}), 1);
}

TEST_F(Qualifying, WaivesOnlyWhatIsNamed) {
  const std::string two = std::string(slow_cnps) + "nak_delay = '9us'\n";
  const std::string file =
      scratch.write("waivers.toml", "[[waiver]]\ncheck = 'receiver.nak_delay'\nreason = 'known'");
  const Finished one = qualify(two, {"--quick", "--waivers", file});
  EXPECT_EQ(one.status, 1);
  EXPECT_THAT(checks(one, "waived"), ElementsAre("receiver.nak_delay"));
  EXPECT_EQ(one.json()["causes"][0]["trait"], "receiver.cnp_interval");
  EXPECT_EQ(one.json()["other_deviations"][0]["trait"], "receiver.nak_delay");

  const Finished both =
      qualify(two + "[[expect.waiver]]\ncheck = 'receiver.ack_delay'\nreason = 'old'",
              {"--quick", "--waivers", file, "--waive", "receiver.cnp_interval=agreed"});
  EXPECT_EQ(both.status, 0);
  EXPECT_THAT(both.json()["notes"].dump(), HasSubstr("receiver.ack_delay passes"));
}

TEST_F(Qualifying, FailsAWedgedDeviceWhateverIsExpectedOrWaived) {
  for (const char* role : {"sender", "switch", "receiver"}) {
    const std::string soak = role + std::string(".soak");
    const Finished run = qualify(fmt::format("[{}]\nhang_after = '5ms'", role),
                                 {soak, "--profile", "spec", "--waive", soak + "=flaky"});
    EXPECT_EQ(run.status, 1);
    EXPECT_THAT(checks(run, "wedged"), ElementsAre(soak));
    EXPECT_EQ(qualify(fmt::format("[{}]\nhang_after = '0ns'", role), {"--quick"}).status, 1);
  }
}

TEST_F(Qualifying, RequiresOnlyWhatTheBaselineReachedAndNothingHides) {
  const std::string gentle = "[receiver]\n[tester]\nmax_rate = '1Gbps'\n";
  const Words traits{"receiver.drain_rate", "receiver.ack_delay"};
  const Finished left_null = qualify(gentle, traits);
  EXPECT_EQ(left_null.status, 3);
  EXPECT_THAT(checks(left_null, "undecided"), ElementsAre("receiver.drain_rate"));
  EXPECT_EQ(on_bench("probe", gentle, {"receiver.address_cache"}).status, 3);
  EXPECT_EQ(on_bench("probe", gentle).status, 0);

  const std::string baseline = keep("gentle.json", "probe", gentle, traits);
  EXPECT_EQ(qualify(gentle, {traits[0], traits[1], "--baseline", baseline}).status, 0);
  EXPECT_THAT(qualify("[receiver]", {traits[0], "--baseline", baseline}).json()["notes"].dump(),
              HasSubstr("no value for receiver.drain_rate"));

  const Finished hidden = qualify(
      "[receiver]\ncnp_delay = 'never'\n[expect]\nreceiver.cnp_delay = 'never'", {"--quick"});
  EXPECT_EQ(hidden.status, 0);
  EXPECT_THAT(checks(hidden, "skipped"), Contains("receiver.cnp_interval"));
}

TEST_F(Qualifying, PlaysUsersScenarios) {
  const std::string flow = "play = 'sender'\n[[flow]]\nmessages = 5\n";
  scratch.write("fine.toml", flow);
  const std::string strict =
      scratch.write("strict.toml", flow + "[[assert]]\nmetric = 'completion'\nmax = '1us'");
  const Finished run =
      qualify("[receiver]\n[expect]\nscenarios = ['fine.toml']", {"--scenario", strict, "--quick"});
  EXPECT_EQ(run.status, 1);
  EXPECT_THAT(checks(run, "passed"), Contains("fine"));
  EXPECT_THAT(checks(run, "failed"), ElementsAre("strict"));
}

TEST(BadRequests, MustDrawTheRightNakOrTheBaselinesAnswer) {
  const TestCase bad_key = built_in_tests(DeviceId::of(Role::receiver, ""), {}).at(3);
  ScenarioRecord record{bad_key.name, bad_key.device, bad_key.digest, Ending::complete};
  for (const char* wrong : {"ACK", "no answer", "NAK 0x61", "NAK 0x62 for another PSN"}) {
    record.answer = wrong;
    EXPECT_EQ(judge(bad_key, record, nullptr, 0).standing, Standing::deviates) << wrong;
    EXPECT_EQ(judge(bad_key, record, &record, 0).standing, Standing::acceptable) << wrong;
  }
}

TEST_F(Qualifying, WritesJunitThatHoldsAnyText) {
  const Finished run =
      qualify(std::string(slow_cnps) + "nak_delay = '9us'\nname = '<&\">'",
              {"--quick", "--waive", "receiver.nak_delay=]]> <a> \x1b \xff \xef\xbf\xbf", "--out",
               scratch.path("out"), "--junit", scratch.path("also.xml")});
  const std::string path = scratch.path("out/junit.xml");
  EXPECT_EQ(contents_of(path), contents_of(scratch.path("also.xml")));
  EXPECT_EQ(from_junit(path, "root.get('tests'), root.get('failures'), root[0].get('name')"),
            fmt::format("{} 1 receiver <&\">", run.json()["checks"].size()));
  EXPECT_EQ(from_junit(path, "root.find('.//failure/..').get('name')"), "receiver.cnp_interval");
  EXPECT_THAT(from_junit(path, "ascii(root.find('.//skipped').get('message'))"),
              HasSubstr("waived: ]]> <a>"));
}

TEST_F(Qualifying, TellsSeveralDevicesApart) {
  const std::string fleet = "[[receiver]]\nname = 'a'\n[[receiver]]\nname = 'b'\n";
  const std::string mixed = fleet + "nak_delay = '9us'\nrate = '25Gbps'\n";
  const nlohmann::json located = on_bench("localize", mixed).json();
  EXPECT_EQ(located["causes"], nlohmann::json::parse(R"(
      [{"role": "receiver", "trait": "receiver.nak_delay", "device": "b"}])"));
  EXPECT_EQ(located["devices"]["a"]["traits"]["receiver.nak_delay"]["value"], 2000);
  EXPECT_EQ(located["devices"]["b"]["traits"]["receiver.nak_delay"]["value"], 9000);

  const std::string baseline = keep("fleet.json", "qualify", mixed, {"--quick"});
  EXPECT_EQ(qualify(mixed, {"--quick", "--baseline", baseline}).status, 0);
  EXPECT_THAT(checks(qualify(fleet, {"--quick", "--baseline", baseline}), "failed"),
              ElementsAre("receiver.nak_delay@b"));
  EXPECT_EQ(qualify(fleet, {"--quick", "--baseline", baseline, "--device", "a"}).status, 0);
  EXPECT_THAT(checks(qualify(mixed, {"--quick", "--waive", "receiver.nak_delay@a=why"}), "waived"),
              IsEmpty());

  for (const char* twin : {"name = 'b'\nmodel = 'fleet.json'", "model = 'fleet.json#b'"}) {
    const Finished probed =
        on_bench("probe", "[receiver]\n" + std::string(twin), {"receiver.nak_delay"});
    EXPECT_EQ(probed.json()["traits"]["receiver.nak_delay"]["value"], 9000);
  }
  EXPECT_THAT(on_bench("probe", "[receiver]\nmodel = 'fleet.json'").err,
              HasSubstr("has several receivers"));
}

TEST_F(Qualifying, TakesAUsersProfileAndListsItsOwn) {
  const std::string own = scratch.write("own.toml", "[receiver]\nnak_delay = ['5us', '8us']");
  EXPECT_EQ(qualify("[receiver]", {"--quick", "--profile", own}).status, 1);
  EXPECT_EQ(qualify("[receiver]\nmodel = 'own.toml'", {"--quick", "--profile", own}).status, 0);
  const nlohmann::json listed = rocelab({"profiles", "--json"}).json()["profiles"];
  EXPECT_EQ(listed.size(), built_in_profiles().size());
  for (const auto& entry : listed.items()) {
    EXPECT_EQ(entry.value()["source"].get<std::string>().empty(), entry.key() == "reference");
    EXPECT_THAT(contents_of(source_path("docs/qualify.md")), HasSubstr("`" + entry.key() + "`"));
  }
}

TEST_F(Qualifying, RefusesBadInputBeforeAnyWork) {
  const std::string of_sender = keep("sender.json", "probe", "[sender]", {"sender.recovery"});
  const std::vector<std::pair<Words, std::string>> cases{
      {{"--profile", "slow-nac"}, "did you mean slow-nak?"},
      {{"--profile", "spec", "--baseline", of_sender}, "keep one"},
      {{"--baseline", "spec"}, "is a profile"},
      {{"--baseline", of_sender}, "has no receiver"},
      {{"--baseline", scratch.write("cut.json", R"({"traits": {}, "error": "x"})")},
       "interrupted run"},
      {{"--margin", "10"}, "is not a percentage"},
      {{"--margin", "receiver.cnp_scope=1%"}, "is not numeric"},
      {{"--waive", "receiver.nak_delay"}, "gives no reason"},
      {{"--waive", "receiver.sook=why"}, "did you mean receiver.soak?"},
      {{"--waive", "receiver.soak@x=why"}, "no device named"},
      {{"--device", "x"}, "has none named"},
      {{"--soak", "2h"}, "--soak"},
      {{"--resume"}, "add --out"},
      {{"--junit", scratch.path("no/folder.xml")}, "cannot be written"},
      {{"--scenario", scratch.write("to.toml", "play = 'sender'\n[[flow]]\nto = 'x'")},
       "to.toml:2"},
  };
  for (const auto& [flags, cause] : cases) {
    const Finished run = qualify("[receiver]", flags);
    EXPECT_EQ(run.status, 2) << cause;
    EXPECT_THAT(run.err, HasSubstr(cause));
  }
}

}  // namespace
}  // namespace rocelab::test
