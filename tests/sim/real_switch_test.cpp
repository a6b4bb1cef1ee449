#include "lab.hpp"

namespace rocelab::test {
namespace {

using testing::HasSubstr;

/// Guest b, forwarding through Linux's `tbf` and `red`.
class LinuxSwitch : public Lab {
 protected:
  void TearDown() override {
    if (!IsSkipped()) lab({"forward", "off"});
  }

  static void forward(const std::string& how, const std::string& rate, int min, int max,
                      double probability) {
    const Finished finished = execute(lab_command(
        {"forward", how, rate, "limit", std::to_string(4 * max), "min", std::to_string(min), "max",
         std::to_string(max), "avpkt", "1082", "burst", std::to_string((2 * min + max) / 3 / 1082),
         "probability", fmt::format("{}", probability), "ecn"}));
    ASSERT_EQ(finished.status, 0) << finished.err;
  }

  Finished probe(const std::string& engine, const std::string& gateway = "") const {
    const std::string keys = "address = ['192.0.2.10', '203.0.113.10']\n" + gateway;
    return in_lab({"probe",
                   scratch.write("bench.toml",
                                 tester(keys, "['tester0', 'tester1']") + "[switch]\nreal = true"),
                   "--engine", engine, "--json"});
  }

  static void expect_red(const Finished& finished, double min, double max, double probability) {
    SCOPED_TRACE(finished.out + finished.err);
    const json traits = finished.json()["traits"];
    const auto value = [&](const char* trait) { return number_of(traits[trait]); };
    fmt::print("kmin {} for {}, kmax {} for {}, pmax {} for probability {}\n",
               value("switch.ecn_kmin"), min, value("switch.ecn_kmax"), max,
               value("switch.ecn_pmax"), probability);
    EXPECT_NEAR(value("switch.ecn_kmin"), min, 0.15 * min);
    EXPECT_NEAR(value("switch.ecn_kmax"), max, 0.15 * max);
    EXPECT_NEAR(value("switch.ecn_pmax"), 2 * probability / (1 + probability), 0.05);
    EXPECT_EQ(traits["switch.ecn_point"]["value"], "enqueue");
    for (const char* key : {"pfc_xoff", "pfc_xon", "pfc_headroom", "pfc_watchdog", "lossless_dscp"})
      EXPECT_THAT(traits[std::string("switch.") + key]["reason"], HasSubstr("use a card"));
  }
};

TEST_F(LinuxSwitch, ShowsRedAsABridgeToTheRtl) {
  // A slow machine's RTL cannot fill a queue that drains at twice this rate.
  forward("bridge", "2mbit", 30'000, 90'000, 0.2);
  expect_red(probe("rtl"), 30'000, 90'000, 0.2);
}

TEST_F(LinuxSwitch, ShowsAnotherRedAsARouter) {
  forward("router", "8mbit", 60'000, 150'000, 0.5);
  expect_red(probe("model", "gateway = ['192.0.2.2', '203.0.113.2']"), 60'000, 150'000, 0.5);
}

TEST_F(LinuxSwitch, NamesAGatewayThatDoesNotAnswer) {
  forward("router", "8mbit", 60'000, 150'000, 0.5);
  const Finished finished = probe("model", "gateway = ['192.0.2.2', '203.0.113.3']");
  EXPECT_EQ(finished.status, 3);
  EXPECT_THAT(finished.err, HasSubstr("203.0.113.3 did not answer the tester's second port"));
}

}  // namespace
}  // namespace rocelab::test
