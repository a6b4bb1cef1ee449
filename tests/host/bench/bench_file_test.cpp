#include "bench/bench.hpp"
#include "mechanisms/acknowledgement/traits.hpp"
#include "mechanisms/cnp/traits.hpp"
#include "mechanisms/congestion_control/parameters.hpp"
#include "mechanisms/congestion_control/traits.hpp"
#include "support/checks.hpp"
#include "support/shell.hpp"
#include "transport/switch.hpp"

namespace rocelab::test {
namespace {

using testing::HasSubstr;

Bench bench_of(const std::string& text, const std::string& folder = "") {
  return read_bench(Setting::parse(text, "bench.toml"), folder);
}

const Personality& personality_in(const Bench& bench, Role role) {
  return std::get<sim::DeviceModel>(bench.device({role}).kind).personality;
}

constexpr const char* tester = R"([tester]
interface = "eth1"
address = "192.0.2.10"
control = "192.0.2.254"
)";

TEST(BenchFiles, SetTraitsAndExpectations) {
  const Bench bench = bench_of(R"([link]
    rate = "25Gbps"
    delay = "25ns"
    [receiver]
    cnp_interval = "50us"
    cnp_delay = "never"
    [expect]
    receiver.nak_delay = ["1us", "4us"])");
  EXPECT_EQ(bench.rate, gbps(25));
  EXPECT_EQ(bench.delay, 25ns);
  EXPECT_EQ(bench.devices.size(), 1U);
  const Personality& receiver = personality_in(bench, Role::receiver);
  EXPECT_EQ(receiver.get<Duration>(trait::receiver_cnp_interval), 50us);
  EXPECT_EQ(receiver[trait::receiver_cnp_delay], Value(Beyond{}));
  EXPECT_EQ(bench.expected({Role::receiver}).at(trait::receiver_nak_delay).range.high,
            Value(Duration(4us)));
  EXPECT_EQ(bench.expected({Role::receiver}).at(trait::receiver_cnp_interval).range.high,
            Value(Duration(4us)));
}

TEST(BenchFiles, TakeNvidiasParametersWithOrWithoutUnits) {
  const Bench bench = bench_of(R"([sender]
    rpg_time_reset = 150
    rpg_ai_rate = "0.1Gbps"
    dce_tcp_g = 1020
    rpg_gd = 12)");
  const Personality& sender = personality_in(bench, Role::sender);
  EXPECT_EQ(sender.at<Duration>(trait::sender_increase_period), 150us);
  EXPECT_EQ(sender.at<Rate>(trait::sender_additive_step), Rate{100'000'000});
  EXPECT_EQ(sender.parameters<RateControlParameters>().gain, 1.0 / 256);
  EXPECT_EQ(sender.parameters<RateControlParameters>().cut_depth, 0.25);
}

TEST(BenchFiles, ScaleTheDepthsThatTheyDoNotStateWithASmallerXoff) {
  const Bench bench =
      bench_of("[switch]\npfc_xoff = '200KB'\necn_kmin = '7KB'\nlossless_dscp = [3, 26]");
  const SwitchBehaviour terms =
      behaviour_of(personality_in(bench, Role::network_switch)).network_switch;
  EXPECT_EQ(must(terms.marking).kmin, Bytes{7000});
  EXPECT_EQ(must(terms.marking).kmax, Bytes{160'000});
  EXPECT_EQ(must(terms.pausing).xon, Bytes{190'000});
  EXPECT_EQ(must(terms.pausing).priorities, only(0) | only(3));
}

TEST(BenchFiles, HoldRealHostsToTheSpecificationAlone) {
  const Bench bench = bench_of(std::string(tester) + "[receiver]\naddress = '192.0.2.2'");
  EXPECT_TRUE(bench.expected({Role::receiver}).contains(trait::receiver_ack_delay));
  EXPECT_FALSE(bench.expected({Role::receiver}).contains(trait::receiver_cnp_interval));
}

TEST(BenchFiles, FindFingerprintsBesideThemselves) {
  const Scratch scratch;
  scratch.write("nic.json", R"({"format": 1, "traits": {
      "receiver.ack_delay": {"value": 7000, "low": 6990, "high": 7010, "unit": "ns"}}})");
  const Bench bench = read_bench(scratch.write(
      "bench.toml", "[receiver]\nmodel = 'nic.json'\n[expect]\nprofile = 'nic.json'"));
  EXPECT_EQ(personality_in(bench, Role::receiver).get<Duration>(trait::receiver_ack_delay), 7us);
  EXPECT_EQ(bench.expected({Role::receiver}).at(trait::receiver_ack_delay).range.low,
            Value(Duration(6990ns)));
}

TEST(BenchFiles, ThatAreWrongSayWhereWhyAndWhatToDo) {
  const std::string real = std::string(tester) + "[sender]\naddress = '192.0.2.1'\n";
  const std::vector<std::pair<std::string, std::string>> cases{
      {"[receiver]\ncnp_intervall = '4us'",
       "bench.toml:2: receiver.cnp_intervall is not a trait or a key; did you mean cnp_interval?"},
      {"[reciever]", "did you mean receiver?"},
      {"[receiver]\nack_delay = 50", "bench.toml:2: receiver.ack_delay: 50 has no unit"},
      {"[receiver]\nack_delay = 50us", "need quotes, as in \"50us\""},
      {"[receiver]\nack_delay = \u201c50us\u201d", "use straight quotes"},
      {"[receiver]\nack_delay = '1s'", "use 500ns to 1ms"},
      {"[sender]\nrecovery = 'go-back-m'", "did you mean go-back-n?"},
      {"[sender]\nretry_count = -1", "is not a count"},
      {"[sender]\nmodel = 'refrence'", "did you mean reference?"},
      {"[sender]\n[sender]", "keep one of them"},
      {"format = 2", "upgrade rocelab"},
      {"[link]\nrate = 100", "link.rate: 100 has no unit"},
      {"[expect]\nreceiver.ack_delay = ['4us', '1us']", "swap them"},
      {"[sender]\naddress = '192.0.2.1'", "add a [tester] table"},
      {"[sender]\nrpg_time_reset = 55\nincrease_period = '55us'", "keep one"},
      {"[sender]\nfirst_cut = 2", "is not a share"},
      {"[switch]\necn_kmin = '2MB'", "make the first the smaller"},
      {"[switch]\nlossless_dscp = [64]", "use 0 to 63"},
      {"[[sender]]\n[[sender]]", "name is missing"},
      {"[[sender]]\nname = 'a'\n[[sender]]\nname = 'a'", "give each its own"},
      {"[expect]\nsender.first_cut = 5", "is not a share"},
      {"[tester]\ninterface = ['a', 'a']", "one interface for each"},
      {std::string(tester) + "[sender]\naddress = '2001:db8::1'", "no address of this IP version"},
      {real + "launch = []\nqp = {number = 17}", "keep one of `launch` and `qp`"},
      {real + "jitter = '1ns'", "keep one kind"},
      {real + "launch = 'ssh host-a'", "must be a list of words"},
      {real + "device = 'a; reboot'", "is not the name of an RDMA device"},
  };
  for (const auto& wrong : cases) {
    EXPECT_THAT(error_of([&] { bench_of(wrong.first); }), HasSubstr(wrong.second));
  }
}

}  // namespace
}  // namespace rocelab::test
