#include "explaining.hpp"
#include "wire/capture/reader.hpp"
#include "workflows/diagnosis/scenario_draft.hpp"

namespace rocelab::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

class Substituting : public Explaining {
 protected:
  /// A sender that gives up after one RNR NAK. No trait holds that count.
  static constexpr const char* impatient =
      "[sender]\nrnr_retry = 0\nnak_reaction = '20us'\n[switch]\n[receiver]\nack_delay = '2us'";
  static constexpr const char* with_an_rnr_nak =
      "play = 'none'\n"
      "flow = [{verb = 'read', messages = 20}, {qps = 4, messages = 40, mtu = 2048}]\n"
      "event = [{action = 'rnr', qp = 1, packet = 16}, {action = 'mark', qp = 0, packet = 3}]";

  static Words roles_with_symptom(const nlohmann::json& report) {
    Words roles;
    for (const nlohmann::json& trial : report["substitutions"]) {
      if (trial["symptom"] == true) roles.push_back(trial["role"]);
    }
    return roles;
  }
};

TEST_F(Substituting, BlamesADeviceForWhatNoTraitDescribes) {
  const nlohmann::json report = localize(impatient, with_an_rnr_nak, 1);
  EXPECT_EQ(report["verdict"], "fault");
  EXPECT_THAT(report["causes"], IsEmpty());
  EXPECT_THAT(statuses(report), ElementsAre("blamed", "cleared", "cleared"));
  ASSERT_EQ(report["substitutions"].size(), 3U);
  EXPECT_THAT(roles_with_symptom(report), ElementsAre("sender"));
  // Five ill runs of five, against none of five, come by chance once in 252 times.
  EXPECT_NEAR(report["substitutions"][0]["p_value"].get<double>(), 1.0 / 252, 1e-9);
  EXPECT_THAT(report["behaviours"][0]["remark"].get<std::string>(),
              HasSubstr("no trait describes"));
}

TEST_F(Substituting, ShrinksTheScenarioToWhatMattersAndSavesItWithItsCaptures) {
  const nlohmann::json behaviour =
      localize(impatient, with_an_rnr_nak, 1, {"--out", scratch.path("out")})["behaviours"][0];
  Words needed;
  for (const nlohmann::json& condition : behaviour["conditions"]) {
    if (condition["matters"] == true) needed.push_back(condition["value"]);
  }
  EXPECT_THAT(needed, testing::Contains(testing::StartsWith("rnr")));
  EXPECT_THAT(needed, testing::Not(testing::Contains(testing::StartsWith("mark"))));

  const std::string path = scratch.path("out/" + behaviour["scenario"].get<std::string>());
  const Scenario shrunk = read_scenario(Setting::read(path));
  ASSERT_EQ(shrunk.flows.size(), 1U);
  EXPECT_EQ(shrunk.flows[0].qps(), 1U);
  EXPECT_LT(shrunk.flows[0].workload.messages, 10U);
  EXPECT_EQ(shrunk.events.size(), 1U);
  EXPECT_EQ(
      rocelab({"run", path, "--bench", scratch.path("bench.toml"), "--json"}).json()["outcome"],
      "incomplete");

  const auto frames_in = [&](const char* key) {
    std::size_t frames = 0;
    read_captures({scratch.path("out/" + behaviour[key].get<std::string>())},
                  [&](const CapturedFrame& /*frame*/) { ++frames; });
    return frames;
  };
  EXPECT_LE(behaviour["frame"].get<std::size_t>(), frames_in("capture"));
  EXPECT_GT(frames_in("sound_capture"), 2 * frames_in("capture"));
}

TEST_F(Substituting, KeepsAShrunkScenarioThatTheUserHasEdited) {
  const Words out{"--out", scratch.path("out")};
  localize(impatient, with_an_rnr_nak, 1, out);
  const std::string edited = contents_of(scratch.path("out/shrunk.toml")) + "# mine\n";
  scratch.write("out/shrunk.toml", edited);
  EXPECT_EQ(localize(impatient, with_an_rnr_nak, 1, out)["behaviours"][0]["scenario"],
            "shrunk.2.toml");
  EXPECT_EQ(contents_of(scratch.path("out/shrunk.toml")), edited);
}

TEST_F(Substituting, TriesTwoDevicesTogetherIfNeitherHasTheSymptomAlone) {
  const nlohmann::json report =
      localize(gallery("over-throttling/bench"), gallery("over-throttling/scenario"), 1);
  EXPECT_THAT(roles_with_symptom(report), IsEmpty());
  EXPECT_EQ(report["verdict"], "interaction");
}

TEST_F(Substituting, TriesTheSharedSwitchOfABenchInPlaceFirst) {
  const nlohmann::json report = localize(
      "[tester]\nin_place = true\n[sender]\n[switch]\nload = 0.3\nlatency = '40us'\n[receiver]",
      "play = 'none'\nflow = [{messages = 200, message_size = '1KiB', depth = 4}]", 1);
  EXPECT_THAT(roles_with_symptom(report), ElementsAre("switch"));
  EXPECT_THAT(statuses(report), ElementsAre("assumed", "blamed", "assumed"));
}

TEST(ScenarioDraft, WritesWhatItReadInAnyOfItsSpellings) {
  const ScenarioDraft draft(
      "Play = 'sender'\n[flow]\nMessages = 7\nto = \"a \\\"b\\\"\"\n[tester]\nrecovery = "
      "'go-back-0'\n"
      "[[event]]\naction = 'drop'\nchance = 1e-5");
  const Scenario scenario = draft.scenario();
  ASSERT_EQ(scenario.flows.size(), 1U);
  EXPECT_EQ(scenario.flows[0].workload.messages, 7U);
  EXPECT_EQ(scenario.flows[0].to, "a \"b\"");
  EXPECT_EQ(scenario.events.at(0).chance, 1e-5);
  EXPECT_THAT(draft.text(), HasSubstr("[tester]\nrecovery = \"go-back-0\""));
  EXPECT_EQ(ScenarioDraft(draft.text()).text(), draft.text());
}

}  // namespace
}  // namespace rocelab::test
