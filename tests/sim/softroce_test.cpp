#include "lab.hpp"

namespace rocelab::test {
namespace {

using testing::HasSubstr;

class SoftRoce : public Lab {
 protected:
  json run(const std::string& scenario, const std::string& role) const {
    return Lab::run(scenario, bench(role));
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
    Words probe{"probe", bench("sender", launch), "--json"};
    if (code != 14)
      probe.insert(probe.end(), {"sender.recovery", "sender.ack_timeout", "sender.retry_count"});
    const Finished finished = in_lab(probe);
    ASSERT_EQ(finished.status, 0) << finished.out << finished.err;
    const json traits = finished.json()["traits"];
    const double timeout = 4096.0 * (1 << code);
    EXPECT_EQ(traits["sender.recovery"]["value"], "go-back-n");
    EXPECT_NEAR(number_of(traits["sender.ack_timeout"]), timeout, 0.15 * timeout + 10e6);
    EXPECT_EQ(traits["sender.retry_count"]["value"], "unlimited");
    if (code != 14) continue;
    EXPECT_NEAR(number_of(traits["sender.timeout_backoff"]), 1, 0.05);
    EXPECT_EQ(traits["sender.messages_in_flight"]["value"], 128);
    EXPECT_EQ(traits["sender.cnp_reaction"]["value"], "never");
    EXPECT_EQ(traits["sender.pfc_reaction"]["why"], "unreachable");
  }
}

TEST_F(SoftRoce, AnswersAsAReceiverWithNoCongestionControl) {
  const Finished finished = in_lab({"probe", bench("receiver"), "--json"});
  ASSERT_EQ(finished.status, 0) << finished.out << finished.err;
  const json traits = finished.json()["traits"];
  EXPECT_GE(traits["receiver.ack_delay"]["low"], 0);
  EXPECT_GE(traits["receiver.nak_delay"]["low"], 0);
  EXPECT_EQ(traits["receiver.acks_duplicates"]["value"], true);
  EXPECT_EQ(traits["receiver.checks_icrc"]["value"], true);
  EXPECT_EQ(traits["receiver.cnp_delay"]["value"], "never");
  EXPECT_EQ(traits["receiver.cnp_on_loss"]["value"], false);
  for (const std::string key : {"cnp_interval", "cnp_scope", "cnp_dscp"})
    EXPECT_EQ(traits["receiver." + key]["why"], "hidden") << key;
  for (const std::string key :
       {"drain_rate", "address_cache", "rnr_stalls_port", "migreq0_slow_path"})
    EXPECT_EQ(traits["receiver." + key]["why"], "unreachable") << key;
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
