#include "lab.hpp"

namespace rocelab::test {
namespace {

using testing::HasSubstr;

/// Its launcher passes on no signal, like ssh without a terminal. The guests have no pkill.
class LabSafety : public Lab {
 protected:
  void TearDown() override {
    if (!IsSkipped()) guest_says("killall ib_write_bw ib_send_bw ib_write_lat ib_read_bw");
  }

  static Words ssh() { return lab_command({"ssh", "a"}); }

  /// The same, behind a shell script that gets the whole command.
  static Words ssh_behind(const std::string& script) {
    Words launch{"sh", "-c", script, "wrapper"};
    for (const std::string& word : ssh()) launch.push_back(word);
    return launch;
  }

  /// Those that are still there after ample time.
  static std::string tools_left() {
    return guest_says(
        "for i in $(seq 100); do pidof ib_write_bw ib_read_bw ib_send_bw ib_write_lat >/dev/null "
        "|| exit; sleep 0.2; done; ps | grep ib_");
  }

  /// Sends a signal once the guest has taken some packets of an endless flow.
  Finished signal_run(const std::string& signal, const std::string& scenario,
                      const std::string& bench_path) const {
    const std::string count =
        shell_line(in_guest()) + " cat /sys/class/infiniband/rxe0/ports/1/hw_counters/rcvd_pkts";
    const std::string script = fmt::format(
        "set -m; n=$({0}); \"$@\" & while kill -0 $! && [ $({0}) -lt $((n + 20)) ]; do sleep 0.2; "
        "done; kill -{1} $!; wait $!",
        count, signal);
    return in_lab({"run", scratch.write("s.toml", scenario), "--bench", bench_path},
                  {"bash", "-c", script, "signaller"});
  }

  /// Runs rocelab while another host on the bridge sends this frame ten times a second.
  Finished beside_announcer(const std::string& frame, const Words& arguments) const {
    const std::string announcer = scratch.write("announce.py", fmt::format(R"(
import socket, subprocess, sys, time
link = socket.socket(socket.AF_PACKET, socket.SOCK_RAW)
link.bind(("tester0-br", 0))
program = subprocess.Popen(sys.argv[1:])
while program.poll() is None:
    link.send(bytes.fromhex("{}").ljust(60, b"\0"))
    time.sleep(0.1)
sys.exit(program.returncode)
)",
                                                                           frame));
    return in_lab(arguments, {"python3", announcer});
  }

  std::string receiver_with(const std::string& keys) const {
    return scratch.write("bench.toml", tester(Guest().tester + "\n" + keys) + host("receiver", {}));
  }
};

TEST_F(LabSafety, AFullProbeLeavesNoPerftest) {
  const Finished finished = in_lab({"probe", bench("sender", ssh())});
  EXPECT_EQ(finished.status, 0) << finished.out << finished.err;
  EXPECT_EQ(guest_says("pidof ib_write_bw ib_read_bw"), "");
}

TEST_F(LabSafety, AFatalNakEndsASenderThatCannotBeKilled) {
  const Words launch = ssh_behind(R"(case "$*" in *pkill* | *sh) exit 127; esac; exec "$@")");
  for (const std::string verb : {"write", "read"}) {
    const std::string tap = scratch.path("tap.pcap");
    const Finished finished = in_lab(
        {"run",
         scratch.write("s.toml",
                       "play = 'receiver'\nduration = '300ms'\nflow = [{messages = 'unlimited', "
                       "message_size = '1KiB', depth = 4, timeout_code = 28, verb = '" +
                           verb + "'}]"),
         "--bench", bench("sender", launch), "--tap", tap});
    EXPECT_EQ(finished.status, 0) << finished.out << finished.err;
    EXPECT_EQ(tools_left(), "") << verb;
    EXPECT_THAT(rocelab({"analyze", tap, "--json"}).json()["findings"].dump(),
                testing::Not(HasSubstr("fatal")));
  }
}

TEST_F(LabSafety, NoSignalLeavesASenderRunning) {
  const std::string endless =
      "play = 'receiver'\nduration = '10min'\n"
      "flow = [{messages = 'unlimited', message_size = '1KiB', depth = 4, timeout_code = 28}]";
  for (const auto& [signal, status] : {std::pair{"INT", 3}, {"KILL", 128 + 9}}) {
    EXPECT_EQ(signal_run(signal, endless, bench("sender", ssh())).status, status);
    EXPECT_EQ(tools_left(), "") << signal;
  }
}

TEST_F(LabSafety, CtrlCEndsAReceiverThatPollsForSends) {
  const std::string endless =
      "play = 'sender'\nduration = '10min'\n"
      "flow = [{verb = 'send', messages = 'unlimited', message_size = '64B', gap = '5ms'}]";
  EXPECT_EQ(signal_run("INT", endless, bench("receiver", ssh())).status, 3);
  EXPECT_EQ(tools_left(), "");
}

TEST_F(LabSafety, AReadDepthPastTheNicsOwnIsLoweredWithANote) {
  const Finished finished =
      in_lab({"run",
              scratch.write("s.toml",
                            "play = 'receiver'\nflow = [{verb = 'read', depth = 255, messages = "
                            "300, message_size = '64B'}]"),
              "--bench", bench("sender"), "--json"});
  ASSERT_EQ(finished.status, 0) << finished.out << finished.err;
  EXPECT_THAT(finished.json()["notes"].dump(), HasSubstr("allows 128 READs"));
}

TEST_F(LabSafety, ASenderThatIgnoresEcnFalseIsNoted) {
  const Words launch = ssh_behind(R"(case "$*" in *ib_*) exec "$@" --tclass 106; esac; exec "$@")");
  const Finished finished = in_lab(
      {"run", scratch.write("s.toml", "play = 'receiver'\nflow = [{messages = 5, ecn = false}]"),
       "--bench", bench("sender", launch), "--json"});
  EXPECT_THAT(finished.json()["notes"].dump(), HasSubstr("frames were ECN-capable"));
}

TEST_F(LabSafety, AFailedRegistrationLosesOnlyItsExperiment) {
  const Words launch = ssh_behind(
      R"(case "$*" in *"-s 4194304"*) echo "Couldn't allocate MR"; exit 1; esac; exec "$@")");
  const json result = in_lab({"probe", bench("sender", launch), "sender.cnp_reaction",
                              "sender.loss_stall", "sender.recovery", "--json"})
                          .json();
  EXPECT_FALSE(result.contains("error"));
  EXPECT_EQ(result["traits"]["sender.recovery"]["value"], "go-back-n");
  EXPECT_EQ(result["traits"]["sender.cnp_reaction"]["why"], "unreachable");
  EXPECT_THAT(result["traits"]["sender.cnp_reaction"]["reason"].get<std::string>(),
              HasSubstr("ulimit -l"));
}

TEST_F(LabSafety, ASwitchThatForwardsNothingIsUnreachable) {
  const std::string path = scratch.write(
      "bench.toml", "[tester]\ninterface = ['tester0', 'tester1']\n[switch]\nreal = true");
  const Finished finished = in_lab({"qualify", path, "--quick", "--json"});
  EXPECT_EQ(finished.status, 3);
  const json latency = finished.json()["traits"]["switch.latency"];
  EXPECT_EQ(latency["why"], "unreachable");
  EXPECT_THAT(latency["reason"].get<std::string>(), HasSubstr("spanning tree"));
}

TEST_F(LabSafety, AnotherHostsLldpOrSpanningTreePutsTheBenchInPlace) {
  for (const std::string frame :
       {"0180c200000e 02aabbccddee 88cc", "0180c2000000 02aabbccddee 0026 424203"}) {
    const std::int64_t before = accepted();
    const Finished refused = beside_announcer(frame, {"probe", receiver_with("")});
    EXPECT_EQ(refused.status, 2);
    EXPECT_THAT(refused.err, testing::AllOf(HasSubstr("02:aa:bb:cc:dd:ee"), HasSubstr("max_rate")));
    EXPECT_EQ(accepted(), before);
  }
  const Finished allowed = beside_announcer(
      "0180c200000e 02aabbccddee 88cc",
      {"probe", receiver_with("max_rate = 'unlimited'"), "receiver.ack_delay", "--json"});
  EXPECT_THAT(allowed.json()["in_place_reason"].get<std::string>(), HasSubstr("LLDP"));
}

TEST_F(LabSafety, ALoweredTtlPutsTheBenchInPlace) {
  const Subscription restore(
      nullptr, [](void* /*nothing*/) { guest_says("sysctl -w net.ipv4.ip_default_ttl=64"); });
  guest_says("sysctl -w net.ipv4.ip_default_ttl=63");
  const Finished refused = in_lab({"probe", receiver_with("")});
  EXPECT_EQ(refused.status, 2);
  EXPECT_THAT(refused.err, HasSubstr("TTL of 63"));
}

}  // namespace
}  // namespace rocelab::test
