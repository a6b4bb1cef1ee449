#include <nlohmann/json.hpp>

#include "common/config/setting.hpp"
#include "support/checks.hpp"
#include "support/program.hpp"
#include "support/xclbin.hpp"
#include "traits/trait.hpp"

namespace rocelab::test {
namespace {

using nlohmann::json;
using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

/// The whole program on `xrt`, with the Verilated kernel behind libxrt.
class OnACard : public testing::Test {
 protected:
  OnACard() {
    scratch.write("rocelab.xclbin", make_xclbin("rocelab_kernel"));
    write_bench("[switch]");
  }

  void write_bench(const std::string& rest, const std::string& more_keys = "") const {
    scratch.write(
        "bench.toml",
        fmt::format("[tester]\nengine = 'xrt'\nimage = 'rocelab.xclbin'\ntimeout = '1s'\n{}\n{}",
                    more_keys, rest));
  }

  /// `card` holds the settings of rocelab_on_card.
  Finished run(const std::string& command, Words card = {}, const Words& flags = {}) const {
    card.insert(card.begin(), ROCELAB_ON_CARD);
    card.insert(card.end(), {"--", command, scratch.path("bench.toml")});
    card.insert(card.end(), flags.begin(), flags.end());
    Finished finished = execute(card);
    EXPECT_THAT(finished.err, HasSubstr("the engine is stopped"));
    return finished;
  }

  /// As the stand-in's MACs are with no delay of their own.
  void calibrate() const {
    scratch.write("bench.calibration.toml",
                  "card = 'unknown'\nimage = '01010101-0101-0101-0101-010101010101'\nfec = "
                  "'rs'\nloop = '4.6ns'\nspread = '3ns'");
  }

  void expect_refusal(const Words& card, const std::string& cause) const {
    const Finished finished = run("localize", card);
    EXPECT_EQ(finished.status, 3) << cause;
    EXPECT_THAT(finished.err, HasSubstr(cause));
    EXPECT_EQ(finished.out, "");
  }

  /// The check that failed, and what it said.
  std::string failure(const Words& card) const {
    const Finished finished = run("doctor", card, {"--json"});
    EXPECT_EQ(finished.status, 3);
    const json checks = finished.json()["checks"];
    for (const json& check : checks) {
      if (check["result"] == "failed")
        return check["name"].get<std::string>() + ": " + check["detail"].get<std::string>();
    }
    return "none failed";
  }

  Scratch scratch;
};

TEST_F(OnACard, DoctorCalibratesAndLocalizeThenNamesTheFault) {
  const Words card{"mac=83ns"};
  write_bench("[link]\ndelay = '25ns'\n[switch]\n[receiver]\ncnp_interval = '50us'");
  expect_refusal(card, "run rocelab doctor");
  const Finished doctor = run("doctor", card);
  ASSERT_EQ(doctor.status, 0) << doctor.out << doctor.err;

  const Finished localized = run("localize", card, {"--json"});
  ASSERT_EQ(localized.status, 1) << localized.err;
  json result = localized.json();
  EXPECT_EQ(result["causes"],
            json::parse(R"([{"role": "receiver", "trait": "receiver.cnp_interval"}])"));
  // A sender's whole fingerprint takes minutes on the simulated card. The rtl engine's tests take
  // it.
  write_bench("[link]\ndelay = '25ns'\n[sender]");
  result["traits"].update(run("probe", card, {"sender.nak_reaction", "--json"}).json()["traits"]);
  for (const auto& [trait, truth] : {std::pair{"switch.latency", 600},
                                     {"receiver.ack_delay", 1000},
                                     {"sender.nak_reaction", 3000}}) {
    EXPECT_NEAR(result["traits"][trait]["value"].get<double>(), truth, 5) << trait;
    EXPECT_LE(result["traits"][trait]["low"], truth);
    EXPECT_GE(result["traits"][trait]["high"], truth);
  }
}

TEST_F(OnACard, ACalibrationOfRelease01StillHolds) {
  write_bench("[switch]", fmt::format("calibration = '{}'",
                                      source_path("tests/releases/0.1/card.calibration.toml")));
  const Finished probed = run("probe", {"mac=83ns"}, {"switch.latency", "--json"});
  ASSERT_EQ(probed.status, 0) << probed.err;
  EXPECT_NEAR(probed.json()["traits"]["switch.latency"]["value"].get<double>(), 600, 5);
}

TEST_F(OnACard, DoctorMeasuresACableWhichABenchWithoutADelayThenUses) {
  for (const char* loop : {"ports", "plug"}) {
    write_bench("[link]\ndelay = '40ns'");
    const Finished doctor = run("doctor", {"mac=50ns"}, {"--loop", loop});
    ASSERT_EQ(doctor.status, 0) << doctor.out << doctor.err;
    const Setting stored = Setting::read(scratch.path("bench.calibration.toml"));
    EXPECT_TRUE(near(must(stored.find("cable")).duration(), 40ns, 1ns)) << loop;
  }
  // These simulated cables have no delay, so twice the calibrated one goes missing.
  write_bench("[switch]");
  EXPECT_NEAR(run("probe", {"mac=50ns"}, {"switch.latency", "--json"})
                  .json()["traits"]["switch.latency"]["value"]
                  .get<double>(),
              520, 5);
}

TEST_F(OnACard, OfOnePortProbesHostsAndNamesWhatItSkips) {
  write_bench("[switch]\n[receiver]");
  ASSERT_EQ(run("doctor", {"ports=1"}).status, 0);
  const Finished finished = run("localize", {"ports=1"}, {"--json"});
  EXPECT_EQ(finished.status, 3);
  const json result = finished.json();
  EXPECT_EQ(result["undecided"].size(), trait_keys(Role::network_switch).size());
  for (const json& trait : result["undecided"]) EXPECT_EQ(trait["role"], "switch");
  EXPECT_EQ(result["causes"], json::array());
  EXPECT_THAT(result["traits"]["switch.latency"]["reason"],
              AllOf(HasSubstr("skipped"), HasSubstr("2 tester ports")));
  EXPECT_NEAR(result["traits"]["receiver.nak_delay"]["value"].get<double>(), 2000, 5);
}

TEST_F(OnACard, TheSecondPortServesAsTheFirst) {
  calibrate();
  write_bench("[receiver]\n[switch]", "port = 1");
  EXPECT_EQ(run("probe", {}, {"receiver.ack_delay", "switch.latency"}).status, 0);
  expect_refusal({"ports=1"}, "has only port 0");
}

TEST_F(OnACard, AWrongImageIsNamed) {
  const std::string whole = make_xclbin("rocelab_kernel");
  for (const auto& [bytes, cause] :
       {std::pair<std::string, std::string>{make_xclbin("vadd"), "is not rocelab's image"},
        {"version https://git-lfs.github.com/spec/v1", "is not an xclbin"},
        {whole.substr(0, whole.size() - 300), "is cut short"}}) {
    scratch.write("rocelab.xclbin", bytes);
    expect_refusal({}, cause);
    EXPECT_THAT(failure({}), AllOf(HasSubstr("image: "), HasSubstr(cause)));
  }
  std::filesystem::remove(scratch.path("rocelab.xclbin"));
  expect_refusal({}, "rocelab.xclbin: cannot be read");
}

TEST_F(OnACard, AStaleImageOrCalibrationIsNamed) {
  calibrate();
  expect_refusal({"fault=foreign"}, "does not hold rocelab's design");
  expect_refusal({"fault=stale"}, "of the register map");
  EXPECT_THAT(failure({"fault=stale"}), HasSubstr("design: the image has version"));
  scratch.write("rocelab.xclbin", make_xclbin("rocelab_kernel", 2));
  expect_refusal({}, "for this calibration, and is now 02020202");
}

TEST_F(OnACard, ABusyOrAbsentCardIsNamed) {
  expect_refusal({"fault=busy"}, "the card is busy");
  write_bench("[switch]", "card = 7");
  expect_refusal({}, "tester.card: 7 cannot be opened");
}

TEST_F(OnACard, ALinkThatIsDownIsNamed) {
  expect_refusal({"far=absent"}, "the link on port 0 is down");
  EXPECT_THAT(failure({"far=absent"}), HasSubstr("link: the link on port 0 is down"));
  EXPECT_THAT(failure({"far=none"}), HasSubstr("set tester.fec to \"none\""));
  write_bench("[switch]", "fec = 'none'");
  EXPECT_EQ(run("doctor", {"far=none"}).status, 0);
}

TEST_F(OnACard, TroubleDuringARunGivesNoVerdict) {
  calibrate();
  expect_refusal({"fault=vanish"}, "the card has vanished");
  expect_refusal({"fault=firewall"}, "the card has stopped answering");
  expect_refusal({"fault=unplug"}, "went down during the run");
  expect_refusal({"fault=interrupt"}, "interrupted");
}

TEST(WithNoCard, EveryCommandSaysSo) {
  for (const char* command : {"localize", "probe", "doctor"}) {
    const Finished finished =
        rocelab({command, source_path("examples/healthy.toml"), "--engine", "xrt"});
    EXPECT_EQ(finished.status, 3);
    EXPECT_THAT(finished.out + finished.err,
                AllOf(HasSubstr("no Alveo card was found"), Not(HasSubstr("Verdict"))));
  }
}

TEST(Doctor, PassesTheSimulatedEngines) {
  for (const char* engine : {"rtl", "model"}) {
    const Finished finished =
        rocelab({"doctor", source_path("examples/healthy.toml"), "--engine", engine, "--json"});
    EXPECT_EQ(finished.status, 0) << finished.out;
    EXPECT_EQ(finished.json()["ready"], true);
    EXPECT_EQ(finished.json()["checks"].size(), 5U);
  }
}

}  // namespace
}  // namespace rocelab::test
