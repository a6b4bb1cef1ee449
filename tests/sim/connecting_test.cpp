// Every way to a real host, in both of the tester's roles.

#include "lab.hpp"
#include "testbed/real/sysfs.hpp"

namespace rocelab::test {
namespace {

class Connecting : public Lab {
 protected:
  /// Plays a flow as sender and as receiver. The guest must reject nothing, and perftest exit
  /// cleanly.
  void expect_both_ways(const std::string& flow, int messages, const Guest& guest = {}) {
    for (const std::string play : {"sender", "receiver"}) {
      SCOPED_TRACE(fmt::format("{}: {}", play, flow));
      const std::string rejected = rejections();
      const json totals =
          run(fmt::format("play = '{}'\nflow = [{{{}}}]", play, flow),
              scratch.write("b.toml", tester(guest.tester) +
                                          host(play == "sender" ? "receiver" : "sender", guest)));
      EXPECT_EQ(totals["messages"], messages);
      EXPECT_EQ(totals["retransmitted"], 0);
      EXPECT_EQ(rejections(), rejected);
    }
  }

  /// Waits for guest a to have a GID that ends so.
  static void await_gid(const std::string& ending) {
    guest_says(
        "cd /sys/class/infiniband/rxe0/ports/1/gids; for try in 1 2 3 4 5 6 7 8 9; do grep -ls '" +
        ending + "$' ? && break; sleep 1; done");
  }
};

constexpr const char* ten = "messages = 10, timeout_code = 21, ";

TEST_F(Connecting, ServesEveryBandwidthTool) {
  for (const std::string verb : {"write", "read", "send"})
    expect_both_ways(ten + ("message_size = '3001B', verb = '" + verb + "'"), 10);
  for (const std::string verb : {"fetch-add", "compare-swap"})
    expect_both_ways(ten + ("verb = '" + verb + "'"), 10);
}

TEST_F(Connecting, ServesEveryLatencyTool) {
  for (const std::string verb : {"write", "read", "send", "fetch-add"})
    expect_both_ways(ten + ("latency = true, verb = '" + verb + "'"), 10);
}

TEST_F(Connecting, ServesEightQps) {
  for (const std::string verb : {"write", "read", "send"})
    expect_both_ways(ten + ("qps = 8, message_size = '2KiB', verb = '" + verb + "'"), 80);
}

TEST_F(Connecting, ServesUnreliableConnectionsAndDatagrams) {
  expect_both_ways(ten + std::string("service = 'uc', message_size = '3001B'"), 10);
  expect_both_ways(ten + std::string("service = 'ud', verb = 'send'"), 10);
}

TEST_F(Connecting, GoesThroughRdmaCm) {
  for (const std::string play : {"sender", "receiver"}) {
    for (const char* flow :
         {"qps = 2, message_size = '2KiB'", "verb = 'read', message_size = '2KiB'", "verb = 'send'",
          "latency = true"}) {
      const json totals =
          run(fmt::format("play = '{}'\nflow = [{{cm = true, {}{}}}]", play, ten, flow),
              bench(play == "sender" ? "receiver" : "sender"));
      EXPECT_GE(totals["messages"], 10) << play << flow;
    }
  }
}

TEST_F(Connecting, PassesRpingsDataCheck) {
  expect_both_ways("verb = 'rping', messages = 3, message_size = '3000B'", 3);
}

TEST_F(Connecting, ReadsTheGuestsFactsAndFindsItsGid) {
  Sysfs sysfs({.address = IpAddress::parse("192.0.2.1"), .launch = in_guest(), .timeout = 60s});
  EXPECT_EQ(sysfs.settings().device, "rxe0");
  EXPECT_EQ(sysfs.settings().gid_index, 1);
  expect_both_ways(ten + std::string("message_size = '1KiB'"), 10, {.device = ""});

  const HostFacts facts = sysfs.facts();
  EXPECT_EQ(facts.model, "rxe");
  EXPECT_EQ(facts.driver, fmt::format("rdma_rxe {}", trim(guest_says("uname -r"))));
  EXPECT_EQ(facts.counters.at("rcvd_pkts"), accepted());
}

TEST_F(Connecting, SweepsAHostAndResumesWhereItFailed) {
  // Until the file "mended" exists, the host cannot run messages of 2,000 bytes.
  Words launch{"sh", "-c", R"(echo "$*" >>"$0/log"
      case "$*" in *"-s 2000"*) [ -e "$0/mended" ] || exit 7 ;; esac; exec "$@")",
               scratch.path("")};
  std::ranges::copy(in_guest(), std::back_inserter(launch));
  const Words sweep{
      "sweep",
      scratch.write("s.toml", fmt::format("play = 'sender'\nflow = [{{{}qps = 1}}]", ten)),
      "--bench",
      bench("receiver", launch),
      "--vary",
      "flow.message_size=1KB..3KB:1KB",
      "-o",
      scratch.path("a.csv"),
      "--resume",
      "--json"};
  const Finished broken = in_lab(sweep);
  EXPECT_EQ(broken.status, 3);
  EXPECT_EQ(broken.json()["outcomes"], (json{{"complete", 2}, {"not-run", 1}}));

  scratch.write("mended", "");
  const Finished resumed = in_lab(sweep);
  EXPECT_EQ(resumed.status, 0) << resumed.out << resumed.err;
  EXPECT_EQ(resumed.json()["points"][1]["bytes"], 20'000);
  EXPECT_EQ(resumed.json()["points"][2], broken.json()["points"][2]);
  EXPECT_EQ(std::ranges::count(contents_of(scratch.path("log")), '\n'), 4);
}

TEST_F(Connecting, DiscoversAnIpv6Neighbour) {
  const auto undo = change_guest("a", "address add 2001:db8::1/64 dev eth0",
                                 "address del 2001:db8::1/64 dev eth0");
  await_gid("0db8:0000:0000:0000:0000:0000:0001");
  const Guest guest{.address = "2001:db8::1", .device = "device = 'rxe0'"};
  expect_both_ways(ten + std::string("verb = 'read', message_size = '3001B', ip = 6"), 10, guest);
  expect_both_ways("verb = 'rping', messages = 2", 2, guest);
}

TEST_F(Connecting, ReachesIntoAVlan) {
  const auto undo =
      change_guest("a", "link add link eth0 name v100 up type vlan id 100", "link del v100");
  guest_says("/opt/bin/ip address add 203.0.113.1/24 dev v100");
  await_gid("cb00:7101");
  expect_both_ways(ten + std::string("message_size = '3001B', vlan = 100"), 10,
                   {.address = "203.0.113.1", .device = "", .tester = "address = '203.0.113.10'"});
}

TEST_F(Connecting, UsesTheLargestMtu) {
  const auto undo = change_guest("a", "link set eth0 mtu 4200", "link set eth0 mtu 1500");
  for (const std::string verb : {"write", "read"})
    expect_both_ways(ten + ("message_size = '10001B', mtu = 4096, verb = '" + verb + "'"), 10);
}

TEST_F(Connecting, GoesThroughAGateway) {
  // After an ICMP redirect, guest a would pass the gateway by and overtake its own packets.
  guest_says(
      "sysctl -qw net.ipv4.ip_forward=1 net.ipv4.conf.all.send_redirects=0 "
      "net.ipv4.conf.eth0.send_redirects=0",
      "b");
  const auto redirects = [] { return guest_says("grep ^Icmp: /proc/net/snmp | cut -d ' ' -f 9"); };
  const std::string before = redirects();
  EXPECT_THAT(before, testing::StartsWith("InRedirects"));
  const auto router = change_guest("b", "address add 203.0.113.2/24 dev eth0",
                                   "address del 203.0.113.2/24 dev eth0");
  const auto route =
      change_guest("a", "route add 203.0.113.0/24 via 192.0.2.2", "route del 203.0.113.0/24");
  expect_both_ways(
      ten + std::string("message_size = '3001B'"), 10,
      {.tester = "address = '203.0.113.10'\ngateway = '203.0.113.2'\nmax_rate = 'unlimited'"});
  EXPECT_EQ(redirects(), before);
}

TEST_F(Connecting, TakesQpsThatAreGivenByHand) {
  Words words{"ip",           "netns",
              "exec",         lab_namespace(),
              "python3",      source_path("tests/sim/given_qp.py"),
              program_path(), scratch.path("")};
  std::ranges::copy(in_guest(), std::back_inserter(words));
  const std::int64_t before = accepted();
  const Finished finished = execute(words);
  ASSERT_EQ(finished.status, 0) << finished.out << finished.err;
  EXPECT_EQ(finished.json()["totals"]["messages"], 5);
  EXPECT_EQ(accepted() - before, 5);
}

TEST_F(Connecting, EchoesTheParametersOfPerftest628) {
  const Words stand_in{"python3", "-c", R"(import socket, sys
peer = socket.create_connection((sys.argv[-1], int(sys.argv[sys.argv.index("-p") + 1])))
for message in b"6.28".ljust(16, b"\0"), bytes(4), bytes(4), b"3\0", bytes(range(156)) * 2:
    peer.send(message)
    answer = peer.recv(999)
sys.exit("echoed" if answer == message else "not echoed"))"};
  EXPECT_THAT(in_lab({"probe", bench("sender", stand_in)}).err, testing::HasSubstr("| echoed"));
}

}  // namespace
}  // namespace rocelab::test
