#include "support/qualifying.hpp"
#include "workflows/probe/survey_document.hpp"

namespace rocelab::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::UnorderedElementsAre;

constexpr const char* lossless = "play = 'none'\n[[flow]]\nmessages = 128\nmtu = 4096\n";
const std::string lossy = std::string(lossless) + "[[event]]\naction = 'drop'\nevery = 500\n";

std::string gallery(const std::string& file) {
  return contents_of(source_path("examples/gallery/" + file + ".toml"));
}

class Explaining : public Qualifying {
 protected:
  nlohmann::json localize(const std::string& bench, const std::string& scenario, int status,
                          Words flags = {}) const {
    flags.insert(flags.end(), {"--scenario", scratch.write("scenario.toml", scenario)});
    const Finished finished = on_bench("localize", bench, flags);
    EXPECT_EQ(finished.status, status)
        << finished.err << finished.json().value("reason", nlohmann::json());
    return finished.json();
  }

  /// With "DEVICE:" before each, where the bench has names.
  static Words traits_in(const nlohmann::json& list) {
    Words names;
    for (const nlohmann::json& one : list) {
      names.push_back((one.contains("device") ? one["device"].get<std::string>() + ":" : "") +
                      one["trait"].get<std::string>());
    }
    return names;
  }

  static Words statuses(const nlohmann::json& report) {
    Words all;
    for (const nlohmann::json& role : report["roles"]) all.push_back(role["status"]);
    return all;
  }
};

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

TEST_F(Explaining, BlamesNoBystanderForAShortageOfReceiveBuffers) {
  const std::string bench = "[receiver]\nreceive_buffers = 2\nnak_delay = '9us'\ncnp_dscp = 10";
  const std::string sends = "play = 'sender'\n[[flow]]\nverb = 'send'\nmessages = 16\n";
  for (const char* check : {"", "[[assert]]\nmetric = 'goodput'\nmin = '50Gbps'"}) {
    const nlohmann::json report = localize(bench, sends + check, 3);
    EXPECT_EQ(report["verdict"], "inconclusive");
    EXPECT_THAT(report["causes"], IsEmpty());
    EXPECT_THAT(report["reason"].get<std::string>(), HasSubstr("receive buffers"));
    EXPECT_THAT(traits_in(report["other_deviations"]),
                ElementsAre("receiver.nak_delay", "receiver.cnp_dscp"));
    EXPECT_THAT(statuses(report), testing::Not(testing::Contains("cleared")));
  }
}

TEST_F(Explaining, BlamesNoBystanderForWhatItsTwinsDoNotShow) {
  // A sender that gives up after one RNR NAK; no trait holds that count.
  const nlohmann::json report =
      localize("[sender]\nrnr_retry = 0\nnak_reaction = '20us'\n[receiver]\nack_delay = '2us'",
               std::string(lossless) + "[[event]]\naction = 'rnr'\npacket = 16", 3);
  EXPECT_THAT(report["causes"], IsEmpty());
  EXPECT_THAT(report["reason"].get<std::string>(), HasSubstr("the twins do not show the symptom"));
  EXPECT_THAT(report["next"].get<std::string>(), HasSubstr("no trait describes"));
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

TEST_F(Explaining, NeverClearsADeviceThatWasNotProbed) {
  const std::string bench =
      "[[sender]]\nname = 'a'\nnak_reaction = '200us'\n[[receiver]]\nname = 'b'\nack_delay = '2us'";
  const nlohmann::json unseen = localize(bench, lossy, 3, {"--device", "b"});
  EXPECT_THAT(unseen["causes"], IsEmpty());
  EXPECT_THAT(statuses(unseen), ElementsAre("assumed", "assumed", "open"));
  EXPECT_THAT(unseen["next"].get<std::string>(), HasSubstr("sender.nak_reaction"));

  EXPECT_THAT(statuses(localize(bench, lossy, 1, {"--device", "a"})),
              ElementsAre("blamed", "assumed", "assumed"));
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
