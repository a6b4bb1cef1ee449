#include <sstream>

#include <nlohmann/json.hpp>

#include "support/checks.hpp"
#include "support/program.hpp"

namespace rocelab::test {
namespace {

using nlohmann::json;
using testing::HasSubstr;

/// The RTL engine against guest a, in the lab that CTest's fixture has booted.
class SoftRoce : public testing::Test {
 protected:
  void SetUp() override {
    if (!std::filesystem::exists("/run/netns/" LAB_NS)) {
      GTEST_SKIP() << "the Soft-RoCE lab is not up; it needs the right to make network namespaces";
    }
  }

  static Words in_guest() {
    return {"env",
            std::string("LAB_NS=") + LAB_NS,
            std::string("LAB_DIR=") + LAB_DIR,
            source_path("sim/softroce/lab"),
            "run",
            "a"};
  }

  static std::string guest_says(const std::string& command) {
    Words words = in_guest();
    words.push_back(command);
    return execute(words).out;
  }

  /// Those of the guest's counters that rise when it rejects a frame.
  static std::string rejections() {
    return guest_says(
        "cd /sys/class/infiniband/rxe0/ports/1/hw_counters && "
        "grep . duplicate_request out_of_seq_request rcvd_seq_err completer_retry_err");
  }

  static std::int64_t accepted() {
    return std::stoll(guest_says("cat /sys/class/infiniband/rxe0/ports/1/hw_counters/rcvd_pkts"));
  }

  std::string bench(const std::string& role, const Words& launch = in_guest(),
                    const std::string& address = "192.0.2.1",
                    const std::string& timeout = "60s") const {
    return scratch.write("bench.toml", fmt::format(R"([tester]
        interface = "tester0"
        address = "192.0.2.10"
        control = "192.0.2.254"
        timeout = "{}"
        [{}]
        address = "{}"
        launch = {}
        device = "rxe0"
        gid_index = 1)",
                                                   timeout, role, address, json(launch).dump()));
  }

  static Finished in_lab(const Words& arguments, const Words& wrapper = {}) {
    Words words{"ip", "netns", "exec", LAB_NS};
    words.insert(words.end(), wrapper.begin(), wrapper.end());
    words.push_back(program_path());
    words.insert(words.end(), arguments.begin(), arguments.end());
    return execute(words);
  }

  json run(const std::string& scenario, const std::string& role) const {
    const Finished finished =
        in_lab({"run", scratch.write("s.toml", scenario), "--bench", bench(role), "--json"});
    EXPECT_EQ(finished.status, 0) << finished.out << finished.err;
    return finished.json()["totals"];
  }

  /// A launch that never connects, and leaves the id of a grandchild in the file `pid`.
  Words hanging_launch() const {
    return {"sh", "-c", "sleep 600 & echo $! >\"$0\"; wait", scratch.path("pid")};
  }

  bool grandchild_runs() const {
    const std::string pid(trim(contents_of(scratch.path("pid"))));
    EXPECT_NE(pid, "");
    const std::string status = contents_of("/proc/" + pid + "/stat");
    return status.find("(sleep)") != std::string::npos && status.find(") Z") == std::string::npos;
  }

  Scratch scratch;
};

TEST_F(SoftRoce, AcceptsEveryFrameAsReceiver) {
  const std::string rejected = rejections();
  const std::int64_t before = accepted();
  const json totals = run(R"(play = "sender"
      flow = [{qps = 2, messages = 20, message_size = "10001B", window = 64, timeout_code = 21}])",
                          "receiver");
  EXPECT_EQ(totals["messages"], 40);
  EXPECT_EQ(totals["packets"], 400);
  EXPECT_EQ(accepted() - before, 400);
  EXPECT_EQ(rejections(), rejected);
}

TEST_F(SoftRoce, AcceptsEveryAckAsSender) {
  const std::string rejected = rejections();
  const std::int64_t before = accepted();
  const json totals = run(R"(play = "receiver"
      flow = [{qps = 2, messages = 20, message_size = "10001B", timeout_code = 21}])",
                          "sender");
  EXPECT_EQ(totals["messages"], 40);
  EXPECT_EQ(totals["retransmitted"], 0);
  EXPECT_EQ(accepted() - before, totals["acks"]);
  EXPECT_EQ(rejections(), rejected);
}

TEST_F(SoftRoce, RecoversFromALossInEitherRole) {
  const std::string traffic = R"(
      flow = [{messages = 5, message_size = "8KiB", timeout_code = 21}]
      event = [{action = "drop", packet = 3}])";
  for (const json& totals : {run("play = 'sender'" + traffic, "receiver"),
                             run("play = 'receiver'" + traffic, "sender")}) {
    EXPECT_EQ(totals["messages"], 5);
    EXPECT_EQ(totals["sequence_naks"], 1);
    EXPECT_GE(totals["retransmitted"], 1);
  }
}

TEST_F(SoftRoce, ShowsGoBackNAndTheTimeoutThatItsQpReallyHad) {
  for (const int code : {14, 16}) {
    // The wrapper's flag comes after rocelab's own, and so wins.
    Words launch{"sh", "-c", fmt::format("exec \"$@\" -u {}", code), "wrapper"};
    if (code == 14) launch.clear();
    for (const std::string& word : in_guest()) launch.push_back(word);
    const Finished finished = in_lab({"probe", bench("sender", launch), "--json"});
    ASSERT_EQ(finished.status, 0) << finished.out << finished.err;
    const json traits = finished.json()["traits"];
    const double timeout = 4096.0 * (1 << code);
    EXPECT_EQ(traits["sender.recovery"]["value"], "go-back-n");
    EXPECT_NEAR(traits["sender.ack_timeout"]["value"].get<double>(), timeout,
                0.15 * timeout + 10e6);
    EXPECT_EQ(traits["sender.retry_count"]["value"], "unlimited");
  }
}

TEST_F(SoftRoce, AnswersAsAReceiverWithNoCongestionControl) {
  const Finished finished = in_lab({"probe", bench("receiver"), "--json"});
  ASSERT_EQ(finished.status, 0) << finished.out << finished.err;
  const json traits = finished.json()["traits"];
  EXPECT_GE(traits["receiver.ack_delay"]["low"], 0);
  EXPECT_GE(traits["receiver.nak_delay"]["low"], 0);
  EXPECT_EQ(traits["receiver.cnp_delay"]["value"], "never");
}

TEST_F(SoftRoce, AHostThatNeverAnswersIsNamed) {
  const Finished finished = in_lab({"probe", bench("sender", in_guest(), "192.0.2.99", "1s")});
  EXPECT_EQ(finished.status, 3);
  EXPECT_THAT(finished.err, HasSubstr("192.0.2.99 did not answer ARP"));
}

TEST_F(SoftRoce, ALaunchThatFailsIsQuoted) {
  const Finished failed =
      in_lab({"probe", bench("sender", {"sh", "-c", "echo no route >&2; exit 7"})});
  EXPECT_EQ(failed.status, 3);
  EXPECT_THAT(failed.err, testing::AllOf(HasSubstr("status 7"), HasSubstr("| no route")));

  const Finished absent = in_lab({"probe", bench("sender", {"no-such-program"})});
  EXPECT_EQ(absent.status, 3);
  EXPECT_THAT(absent.err, HasSubstr("no program no-such-program"));
}

TEST_F(SoftRoce, ALaunchThatHangsIsEndedWithItsChildren) {
  const Finished finished = in_lab({"probe", bench("sender", hanging_launch(), "192.0.2.1", "3s")});
  EXPECT_EQ(finished.status, 3);
  EXPECT_THAT(finished.err, HasSubstr("no answer within 3s"));
  EXPECT_FALSE(grandchild_runs());
}

TEST_F(SoftRoce, AnInterruptEndsWhatWasLaunched) {
  const Words interrupter{"sh", "-c",
                          R"("$@" & until [ -s "$0" ]; do sleep 0.1; done; kill $!; wait $!)",
                          scratch.path("pid")};
  const Finished finished = in_lab({"probe", bench("sender", hanging_launch())}, interrupter);
  EXPECT_EQ(finished.status, 3);
  EXPECT_THAT(finished.err, HasSubstr("interrupted"));
  EXPECT_FALSE(grandchild_runs());
}

}  // namespace
}  // namespace rocelab::test
