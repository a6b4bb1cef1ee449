#include "bench/bench_testbed.hpp"
#include "support/captures.hpp"
#include "workflows/reproduce/reproduction.hpp"

namespace rocelab::test {
namespace {

using nlohmann::json;
using testing::HasSubstr;
using testing::Not;

class Reproducing : public testing::Test {
 protected:
  Finished reproduce(const std::string& capture, const std::string& bench = "") const {
    Words arguments{"reproduce", capture, "-o", scenario, "--json"};
    if (!bench.empty()) arguments.insert(arguments.end(), {"--bench", bench});
    return rocelab(arguments);
  }

  /// Of the scenario that was written, played anew.
  Words findings_on(const std::string& bench) const {
    return findings_of(analysis_of(played(contents_of(scenario), bench)));
  }

  json localize(const std::string& capture, const std::string& bench) const {
    return rocelab({"localize", scratch.write("other.toml", bench), "--capture", capture,
                    "--engine", "model", "--json"})
        .json();
  }

  Scratch scratch;
  std::string scenario = scratch.path("repeat.toml");
  std::string own_bench = scratch.path("bench.toml");
};

TEST_F(Reproducing, RepeatsEachOfSoftRocesRecoveriesOnTheReferenceDevices) {
  for (const auto& [name, line, kind] :
       {std::tuple{"loss_write_middle.a", "packet = 11", "nak_recovery"},
        {"loss_write_middle.b", "packet = 11", "nak_recovery"},
        {"loss_write_last.a", "packet = 39", "timeout_recovery"},
        {"loss_read_response.b", "verb = \"read\"", "read_recovery"},
        {"rnr_nak", "action = \"rnr\"", "rnr"}}) {
    const Finished finished = reproduce(softroce_capture(name));
    EXPECT_EQ(finished.status, 0) << name << finished.out;
    EXPECT_THAT(contents_of(scenario), HasSubstr(line)) << name;
    EXPECT_THAT(findings_on(""), testing::Contains(kind)) << name;
  }
}

TEST_F(Reproducing, SaysSoIfTheSymptomNeedsOtherDevices) {
  const std::string bench = "sender.recovery = 'go-back-0'";
  const std::string tap = tap_of(
      scratch, "play = 'none'\nflow = [{messages = 4}]\nevent = [{action = 'drop', packet = 100}]",
      bench);
  const Finished on_reference = reproduce(tap);
  EXPECT_EQ(on_reference.status, 3);
  EXPECT_EQ(on_reference.json()["missing"], json{"go_back_0"});
  EXPECT_THAT(findings_on(bench), testing::Contains("go_back_0"));
  EXPECT_EQ(reproduce(tap, own_bench).status, 0);
}

TEST_F(Reproducing, ShrinksATriggerOutOf64Flows) {
  const std::string bench = "sender.recovery = 'go-back-0'";
  for (const char* flows : {"{qps = 64, messages = 3, message_size = '32KiB'}",
                            "{senders = 8, qps = 8, messages = 3, message_size = '32KiB'}"}) {
    // Only the last loss lies in mid-message, where go-back-0 shows.
    const std::string tap =
        tap_of(scratch,
               fmt::format("play = 'none'\nflow = [{}]\nevent = [{{action = 'drop', qp = 3, packet "
                           "= 32}}, {{action = 'drop', qp = 20, packet = 64}},"
                           "{{action = 'drop', qp = 29, packet = 32}}, {{action = 'mark', qp = 60, "
                           "packet = 5}}, {{action = 'drop', qp = 41, packet = 50}}]",
                           flows),
               bench);
    const json report = reproduce(tap, own_bench).json();
    EXPECT_EQ(report["before_shrinking"]["qps"], 64) << flows;
    EXPECT_EQ(report["qps"], 1) << flows;
    EXPECT_EQ(report["events"], 1) << flows;
    EXPECT_THAT(contents_of(scenario), HasSubstr("packet = 50"));
    EXPECT_THAT(findings_on(bench), testing::Contains("go_back_0"));
  }
}

TEST_F(Reproducing, WritesAPatternOfLossesAsOneEvent) {
  for (const char* play : {"sender", "receiver"}) {
    reproduce(tap_of(
        scratch,
        fmt::format(
            "play = '{}'\nflow = [{{messages = 60}}]\nevent = [{{action = 'drop', every = 300}}]",
            play)));
    EXPECT_THAT(contents_of(scenario), HasSubstr("every = 300\n")) << play;
  }
}

TEST_F(Reproducing, KeepsAnApplicationsDepthButNotADevicesOwnLimit) {
  const char* const link = "link.delay = '10us'\n";
  const char* const flow =
      "play = 'none'\nflow = [{{messages = 300, message_size = '2KiB', depth = {}}}]";
  reproduce(tap_of(scratch, fmt::format(fmt::runtime(flow), 8), link), own_bench);
  EXPECT_THAT(contents_of(scenario), testing::AnyOf(HasSubstr("depth = 8"), HasSubstr("rate =")));
  reproduce(tap_of(scratch, fmt::format(fmt::runtime(flow), 128),
                   link + std::string("sender.messages_in_flight = 8")),
            own_bench);
  EXPECT_THAT(contents_of(scenario),
              testing::AllOf(Not(HasSubstr("depth")), Not(HasSubstr("rate ="))));
}

TEST_F(Reproducing, PutsEachHostsFlowsOnItsOwnSender) {
  const std::string tap = tap_of(scratch,
                                 "play = 'none'\nflow = [{messages = 9}, {first_sender = 1, "
                                 "messages = 7, message_size = '8KiB'}]");
  EXPECT_EQ(reproduce(tap).status, 0);
  const analysis::Analysis again = analysis_of(played(contents_of(scenario)));
  ASSERT_EQ(again.flows.size(), 2U);
  EXPECT_NE(again.flows[0].requester.address, again.flows[1].requester.address);
}

TEST_F(Reproducing, KeepsOddNamesOutOfTheScenariosSyntax) {
  const std::string tap =
      tap_of(scratch, "play = 'none'\nflow = [{messages = 2}]", R"(sender.name = 'a"\ b')");
  const std::string odd = scratch.path("x\nplay = 3 \xff.pcap");
  std::filesystem::rename(tap, odd);
  EXPECT_EQ(reproduce(odd, own_bench).status, 0);
  EXPECT_EQ(rocelab({"run", scenario, "--bench", own_bench}).status, 0);
}

TEST_F(Reproducing, RefusesACaptureWithoutRequestsAndAnOutputThatIsItsInput) {
  const std::string empty = write_pcap(scratch.path("empty.pcap"), {});
  const Finished finished = reproduce(empty);
  EXPECT_EQ(finished.status, 2);
  EXPECT_THAT(finished.err, HasSubstr("holds no RoCEv2 request"));
  EXPECT_FALSE(std::filesystem::exists(scenario));
  EXPECT_THAT(rocelab({"reproduce", empty, "-o", empty}).err, HasSubstr("is an input"));
}

TEST_F(Reproducing, SeesTheSameInAPortsRecordsAsOnItsTap) {
  const auto make = [](reproduce::FrameSink tap) {
    return std::make_unique<BenchTestbed>(Bench{.engine = Engine::rtl},
                                          TestbedOptions{.tap = std::move(tap)});
  };
  for (const char* play : {"sender", "receiver"}) {
    const Scenario loss =
        reproduce::scenario_of(fmt::format("play = '{}'\nflow = [{{qps = 2, messages = 2}}]\nevent "
                                           "= [{{action = 'drop', packet = 9}}]",
                                           play));
    const analysis::Analysis tapped =
        reproduce::replay(loss, make, reproduce::FrameSource::tap).analysis;
    const analysis::Analysis recorded =
        reproduce::replay(loss, make, reproduce::FrameSource::records).analysis;
    EXPECT_EQ(recorded.findings.size(), 2U);
    EXPECT_EQ(findings_of(recorded), findings_of(tapped));
    EXPECT_EQ(recorded.frames, tapped.frames);
  }
}

TEST_F(Reproducing, GivesAVerdictOnlyOnABenchThatRepeatsTheCapture) {
  const std::string slow = "sender.nak_reaction = '90us'\nreceiver.cnp_dscp = 9";
  const std::string tap = tap_of(
      scratch, "play = 'none'\nflow = [{messages = 60}]\nevent = [{action = 'drop', every = 1500}]",
      slow);
  const json own = localize(tap, slow);
  EXPECT_EQ(own["causes"], json::parse(R"([{"role": "sender", "trait": "sender.nak_reaction"}])"));
  EXPECT_EQ(own["other_deviations"],
            json::parse(R"([{"role": "receiver", "trait": "receiver.cnp_dscp"}])"));
  // This one would suffer from the same losses, and is not what was captured.
  const json other =
      localize(tap, "[sender]\nrecovery = 'go-back-0'\n[receiver]\nnak_delay = '10us'");
  EXPECT_EQ(other["verdict"], "inconclusive");
  EXPECT_EQ(other["causes"], json::array());
}

TEST_F(Reproducing, NeverCallsACaptureHealthyThatShowsHarm) {
  const char* const bench = "[sender]\n[receiver]";
  const char* const loss =
      "play = 'none'\nflow = [{{messages = 6}}]\nevent = [{{action = 'drop', packet = {}}}]";
  for (const int packet : {100, 383}) {
    EXPECT_EQ(localize(tap_of(scratch, fmt::format(fmt::runtime(loss), packet)), bench)["verdict"],
              "inconclusive");
  }
  EXPECT_EQ(localize(tap_of(scratch, "play = 'none'\nflow = [{messages = 6}]"), bench)["verdict"],
            "healthy");
}

}  // namespace
}  // namespace rocelab::test
