#include "explaining.hpp"
#include "workflows/probe/survey_document.hpp"

namespace rocelab::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::UnorderedElementsAre;

TEST_F(Explaining, BlamesASlowResendOnlyUnderLoss) {
  const std::string bench = "[sender]\nnak_reaction = '200us'\n[receiver]\ncnp_dscp = 46";
  const nlohmann::json ill = localize(bench, lossy, 1);
  EXPECT_EQ(ill["verdict"], "fault");
  EXPECT_THAT(traits_in(ill["causes"]), ElementsAre("sender.nak_reaction"));
  EXPECT_THAT(traits_in(ill["other_deviations"]), ElementsAre("receiver.cnp_dscp"));
  EXPECT_THAT(statuses(ill), ElementsAre("blamed", "assumed", "cleared"));
  const nlohmann::json& cure = ill["cures"][0];
  EXPECT_EQ(cure["restored"], 3000);
  EXPECT_EQ(cure["gains"][0]["metric"], "goodput");
  EXPECT_GT(cure["gains"][0]["after"].get<double>(), 2 * cure["gains"][0]["before"].get<double>());

  const nlohmann::json well = localize(bench, lossless, 0);
  EXPECT_EQ(well["verdict"], "healthy");
  EXPECT_THAT(well["causes"], IsEmpty());
  EXPECT_THAT(traits_in(well["other_deviations"]),
              ElementsAre("sender.nak_reaction", "receiver.cnp_dscp"));
}

TEST_F(Explaining, RestoresToTheNearestBoundWhereTheReferenceIsNotAcceptable) {
  const nlohmann::json report =
      localize("[sender]\nnak_reaction = '300us'\n[expect]\nsender.nak_reaction = ['10us', '20us']",
               lossy, 1);
  EXPECT_EQ(report["cures"][0]["restored"], 10'000);
}

TEST_F(Explaining, NamesBothOfTwoFaultsThatEachGiveTheSymptom) {
  const nlohmann::json report =
      localize("[sender]\nnak_reaction = '200us'\n[receiver]\nnak_delay = '150us'", lossy, 1);
  EXPECT_EQ(report["verdict"], "fault");
  EXPECT_THAT(traits_in(report["causes"]),
              ElementsAre("sender.nak_reaction", "receiver.nak_delay"));
  EXPECT_THAT(traits_in(report["cures"][0]["with"]), ElementsAre("receiver.nak_delay"));
}

TEST_F(Explaining, FindsAnInteractionAndNamesItsSettings) {
  const nlohmann::json report =
      localize(gallery("over-throttling/bench"), gallery("over-throttling/scenario"), 1);
  EXPECT_EQ(report["verdict"], "interaction");
  EXPECT_THAT(traits_in(report["causes"]),
              UnorderedElementsAre("sender.cut_period", "receiver.cnp_interval"));
  EXPECT_THAT(report["cures"][1]["setting"].get<std::string>(), HasSubstr("min_time_between_cnps"));
}

TEST_F(Explaining, SwapsTraitsBetweenUnlikeSendersOfWhichNothingIsExpected) {
  const nlohmann::json report = localize(
      gallery("unlike-senders/bench") + "nak_reaction = '40us'\n[expect]\nprofile = 'spec'",
      gallery("unlike-senders/scenario"), 1);
  EXPECT_THAT(traits_in(report["causes"]), ElementsAre("old:sender.increase_period"));
  EXPECT_EQ(report["cures"][0]["basis"], "peer");
  EXPECT_EQ(report["advice"], false);
}

TEST_F(Explaining, CallsTheReferenceValueAdviceWhereNothingIsExpected) {
  const std::string bench = "[sender]\nnak_reaction = '200us'\n[expect]\nprofile = 'spec'";
  const nlohmann::json report = localize(bench, lossy, 1);
  EXPECT_THAT(traits_in(report["causes"]), ElementsAre("sender.nak_reaction"));
  EXPECT_EQ(report["advice"], true);
  EXPECT_THAT(rocelab({"localize", scratch.path("bench.toml"), "--scenario",
                       scratch.path("scenario.toml"), "--engine", "model"})
                  .out,
              HasSubstr("advice and not a defect"));
}

TEST_F(Explaining, TakesAKnownGoodFingerprintAsTheExpectedDevice) {
  keep("good.json", "probe", "[sender]\nnak_reaction = '200us'");
  const std::string expect = "\n[expect]\nprofile = 'good.json'";
  localize("[sender]\nnak_reaction = '200us'" + expect, lossy, 0);
  const nlohmann::json report = localize("[sender]\nnak_reaction = '600us'" + expect, lossy, 1);
  EXPECT_NEAR(report["cures"][0]["restored"].get<double>(), 200'000, 5000);
}

TEST_F(Explaining, BlamesTheReceiverAndNoTraitForAShortageOfReceiveBuffers) {
  const std::string bench = "[receiver]\nreceive_buffers = 2\nnak_delay = '9us'\ncnp_dscp = 10";
  const std::string sends = "play = 'sender'\n[[flow]]\nverb = 'send'\nmessages = 16\n";
  for (const char* check : {"", "[[assert]]\nmetric = 'goodput'\nmin = '50Gbps'"}) {
    const nlohmann::json report = localize(bench, sends + check, 1);
    EXPECT_EQ(report["verdict"], "fault");
    EXPECT_THAT(report["causes"], IsEmpty());
    EXPECT_THAT(report["behaviours"][0]["remark"].get<std::string>(), HasSubstr("receive buffers"));
    EXPECT_THAT(traits_in(report["other_deviations"]),
                ElementsAre("receiver.nak_delay", "receiver.cnp_dscp"));
    EXPECT_THAT(statuses(report), ElementsAre("assumed", "assumed", "blamed"));
  }
}

TEST_F(Explaining, TeachesTwinsTheHabitsThatATraitAnswersTo) {
  for (const auto& [example, cause] : {std::pair{"migreq-slow-path", "receiver.migreq0_slow_path"},
                                       {"rnr-stalls-port", "receiver.rnr_stalls_port"}}) {
    const std::string folder = example;
    const nlohmann::json report =
        localize(gallery(folder + "/bench"), gallery(folder + "/scenario"), 1);
    EXPECT_THAT(traits_in(report["causes"]), ElementsAre(cause));
  }
}

TEST_F(Explaining, ClearsADeviceThatWasNotProbedOnlyBySubstitution) {
  const std::string bench =
      "[[sender]]\nname = 'a'\nnak_reaction = '200us'\n[[receiver]]\nname = 'b'\nack_delay = '2us'";
  const nlohmann::json unseen = localize(bench, lossy, 1, {"--device", "b"});
  EXPECT_THAT(unseen["causes"], IsEmpty());
  EXPECT_THAT(statuses(unseen), ElementsAre("blamed", "assumed", "cleared"));
  EXPECT_THAT(unseen["behaviours"][0]["remark"].get<std::string>(),
              testing::AllOf(HasSubstr("not measured"), HasSubstr("sender.nak_reaction")));

  EXPECT_THAT(statuses(localize("[[sender]]\nname = 'a'\n[[receiver]]\nname = 'b'", lossless, 0,
                                {"--device", "a"})),
              ElementsAre("cleared", "assumed", "assumed"));
}

TEST_F(Explaining, SaysWhichWorkloadEachDeviationHurts) {
  const nlohmann::json impacts =
      on_bench("localize", "[receiver]\nnak_delay = '200us'\ncnp_dscp = 50").json()["impacts"];
  ASSERT_THAT(traits_in(impacts), ElementsAre("receiver.nak_delay", "receiver.cnp_dscp"));
  EXPECT_EQ(impacts[0]["workload"], "loss");
  EXPECT_EQ(impacts[0]["metric"], "goodput");
  EXPECT_LT(impacts[0]["twins"].get<double>(), impacts[0]["expected"].get<double>() / 2);
  EXPECT_EQ(impacts[1]["workload"], nullptr);
}

TEST_F(Explaining, BlamesNothingForAnAssertThatNoDeviceCouldMeet) {
  const nlohmann::json report =
      localize("[sender]\nnak_reaction = '200us'",
               lossy + "[[assert]]\nmetric = 'goodput'\nmin = '99Gbps'", 3);
  EXPECT_EQ(report["reason"], "the expected devices have the symptom too");
}

TEST(EvidenceText, ThatCameFirstIsCalledEarlier) {
  const std::vector<Evidence> frames{{.packet = "CNP", .time = Time(5us)},
                                     {.packet = "PFC", .time = Time(2us)}};
  EXPECT_THAT(evidence_text(frames, Role::receiver), HasSubstr("; 3us earlier, the"));
}

TEST_F(Explaining, RefusesABadScenarioBeforeItProbes) {
  const nlohmann::json report = localize("[sender]", "play = 'none'\n[[flow]]\nmesages = 1", 2);
  EXPECT_THAT(report["error"].get<std::string>(), HasSubstr("scenario.toml:3"));
}

}  // namespace
}  // namespace rocelab::test
